"""A document as the page shows it: lines and tables, cut into pieces where a change starts or ends."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ..io.documents.blocks import LINE, Block, Role
from .changes import Comparison
from .words import Span


class Piece(NamedTuple):
    text: str
    change: int | None  # its index in the list
    is_word: bool  # whether it is among the words that differ


class ShownCell(NamedTuple):
    pieces: list[Piece]
    span: int
    change: int | None


@dataclass
class Shown:
    """A line, or a table."""

    start: int
    role: Role
    pieces: list[Piece] = field(default_factory=list)
    rows: list[list[ShownCell]] = field(default_factory=list)


class MarkedText:
    def __init__(self, comparison: Comparison, side: int) -> None:
        self._comparison, self._side, self._text = comparison, side, comparison.documents[side].text
        self._blocks = [block for block in comparison.documents[side].blocks if block.text]
        self._cells: dict[tuple[int, int | None], int] = {}  # the change of each cell, which may be empty
        self._marks: list[tuple[int, int, int, bool]] = []
        for index, change in enumerate(comparison.changes):
            start, end = change.spans[side]
            words = [(d.old, d.new)[side] for d in change.differences]
            cuts = [start, *(start + cut for word in words for cut in word), end]
            self._marks += ((a, b, index, bool(n % 2)) for n, (a, b) in enumerate(pairwise(cuts)) if a < b)
            if row := change.rows[side]:
                self._cells[row.start, change.cells[side]] = index
        self._marks.sort()

    def whole(self) -> list[Shown]:
        return self._shown(self._blocks, (0, len(self._text)), None)

    def excerpt(self, index: int) -> list[Shown]:
        """A change's text. A cell stands in its row, and a row under its table's first."""
        change = self._comparison.changes[index]
        start, end = change.spans[self._side]
        if row := change.rows[self._side]:
            blocks = [row]
        elif start < end:
            first = bisect_right(self._blocks, start, key=lambda block: block.end)
            blocks = self._blocks[first : bisect_left(self._blocks, end, key=lambda block: block.start)]
        else:
            return []
        head = self._comparison.outlines[self._side].head_of(blocks[0])
        return self._shown([head, *blocks] if head and head is not blocks[0] else blocks, (start, end), index)

    def _shown(self, blocks: list[Block], span: Span, only: int | None) -> list[Shown]:
        shown: list[Shown] = []
        for block in blocks:
            if not block.cells:
                lines = LINE.finditer(self._text, max(block.start, span[0]), min(block.end, span[1]))
                shown += (Shown(line.start(), block.role, self._pieces(*line.span(), only)) for line in lines)
                continue
            if block.starts_table or not (shown and shown[-1].rows):
                shown.append(Shown(block.start, "row"))
            cells = []
            for index, cell in enumerate(block.cells):
                start, change = block.start + cell.start, self._cells.get((block.start, index))
                pieces = self._pieces(start, start + len(cell.text), only)
                cells.append(ShownCell(pieces, cell.span, change if only in (None, change) else None))
            shown[-1].rows.append(cells)
        return shown

    def _pieces(self, start: int, end: int, only: int | None) -> list[Piece]:
        pieces, index = [], bisect_right(self._marks, start, key=lambda mark: mark[1])
        while start < end and index < len(self._marks) and self._marks[index][0] < end:
            left, right, change, is_word = self._marks[index]
            index += 1
            if only in (None, change):
                left, right = max(left, start), min(right, end)
                pieces += [Piece(self._text[start:left], None, False), Piece(self._text[left:right], change, is_word)]
                start = right
        return [piece for piece in (*pieces, Piece(self._text[start:end], None, False)) if piece.text]
