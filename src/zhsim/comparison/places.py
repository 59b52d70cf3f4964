"""Where in its document a change stands, in the document's own words."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import TypedDict

import regex

from ..io.documents.blocks import FURNITURE, Block, Document, Role
from ..io.documents.numbering import number_style
from .units import Unit

_ANNEX = regex.compile(r"附[件录表]")
_MAX_LABEL = 24  # characters
_SHOWN_LEVELS = 2


class Place(TypedDict):
    part: Role
    clause: str  # its number or heading, after that of the clause around it
    row: str  # the words that a table's row opens with
    column: str  # the heading of a cell's column
    page: int | None  # known only in a PDF


class Outline:
    def __init__(self, document: Document, units: Sequence[Unit]) -> None:
        self._blocks = [block for block in document.blocks if block.text]
        self._heads = {unit.start: unit.head for unit in units if unit.head}
        self._starts, self._clauses = [0], [""]
        open_clauses: dict[str, str] = {}  # by the style of their numbers, outermost first
        for unit in units:
            if (style := _style(unit)) is None:
                continue
            if style == "heading":
                open_clauses.clear()
            while style in open_clauses:
                open_clauses.popitem()
            is_named = unit.is_title and len(unit.text) <= _MAX_LABEL + len(unit.number)
            open_clauses[style] = _label(unit.text if is_named or not unit.number else unit.number)
            self._starts.append(unit.start)
            self._clauses.append(_path(open_clauses))

    def place(self, offset: int, cell: int | None = None) -> Place:
        block = self.block_at(offset)
        clause = self._clauses[bisect_right(self._starts, offset) - 1]
        place = Place(part=block.role, clause=clause, row="", column="", page=block.page)
        if block.role in (*FURNITURE, "footnote"):
            place["clause"] = ""
        if head := self.head_of(block):
            texts = [cell.text for cell in block.cells if cell.text]
            place["row"] = _label(" ".join(texts[: 1 + texts[0].isdecimal()])) if texts else ""
            if cell is not None and head is not block:
                column = sum(earlier.span for earlier in block.cells[:cell])
                above = bisect_right(list(accumulate(heading.span for heading in head.cells)), column)
                place["column"] = _label(head.cells[above].text) if above < len(head.cells) else ""
        return place

    def block_at(self, offset: int) -> Block:
        return self._blocks[max(0, bisect_right(self._blocks, offset, key=lambda block: block.start) - 1)]

    def head_of(self, row: Block) -> Block | None:
        return self._heads.get(row.start)


def _path(open_clauses: dict[str, str]) -> str:
    """An article's number is enough to find it, without its chapter's."""
    first = max((index for index, style in enumerate(open_clauses) if style.startswith("第")), default=0)
    return " ".join(list(open_clauses.values())[first:][-_SHOWN_LEVELS:])


def _style(unit: Unit) -> str | None:
    if unit.is_row or not unit.starts_line or unit.block.role == "footnote":
        return None
    if any(map(str.isalnum, unit.number)):
        return number_style(unit.number)
    return "heading" if unit.block.role == "heading" or (unit.is_title and _ANNEX.match(unit.text)) else None


def _label(text: str) -> str:
    words = " ".join(text.split()).rstrip("：:")
    return words if len(words) <= 2 * _MAX_LABEL else words[:_MAX_LABEL] + "…"
