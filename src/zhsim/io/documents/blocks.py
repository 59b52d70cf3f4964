"""What every reader gives: a document's text, and the blocks that it is made of."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, NamedTuple, Self

import xxhash

type Role = Literal["paragraph", "heading", "row", "text box", "footnote", "header", "footer", "watermark", "unread"]
type Reason = Literal["page", "font", "picture", "object"]

MAX_CHARACTERS = 1_000_000
FURNITURE: tuple[Role, ...] = ("header", "footer", "watermark")
LINE = re.compile(r"[^\r\n\f\v\x85\u2028\u2029]+")
_SIMPLIFIED_RADICALS = (
    "⼾户 ⺠民 ⻁虎 ⻄西 ⻅见 ⻆角 ⻉贝 ⻋车 ⻓长 ⻔门 ⻘青 ⻙韦 ⻚页 ⻛风 ⻜飞 "
    "⻝食 ⻢马 ⻣骨 ⻤鬼 ⻥鱼 ⻦鸟 ⻧卤 ⻨麦 ⻩黄 ⻬齐 ⻮齿 ⻰龙 ⻳龟 ⺟母"
)
# Radicals and ligatures that look just like ordinary characters, and that a PDF's fonts give for them.
SAME_GLYPHS = {
    code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0x2F00, 0x2FD6), *range(0xFB00, 0xFB05))
}
SAME_GLYPHS |= {ord(pair[0]): pair[1] for pair in _SIMPLIFIED_RADICALS.split()}
SUPERSCRIPTS = str.maketrans("0123456789+-−=()n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿ")
_SUBSCRIPTS = str.maketrans("0123456789+-−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
# Citations, ordinals and signs mean the same on the line as above it.
_MEANS_THE_SAME_RAISED = re.compile(r"\W*|[\[［〔].*|.*[\]］〕]|st|nd|rd|th|[①-⑳]+")
# Struck-out words are marked between stops, so that each of several struck sentences shows it.
_BETWEEN_STOPS = re.compile(r"[^\s。！？!?]+")
_SEPARATOR = "\n\n"


class Style(NamedTuple):
    """The formatting that changes what words say."""

    is_struck: bool = False
    script: Literal["", "super", "sub"] = ""


class Cell(NamedTuple):
    text: str
    start: int  # in its row's text
    span: int = 1  # columns


@dataclass(slots=True)
class Block:
    text: str
    role: Role = "paragraph"
    page: int | None = None  # known only in a PDF
    number: str = ""  # the automatic number that the text starts with
    cells: tuple[Cell, ...] = ()  # of a row, with the empty ones
    starts_table: bool = False
    is_unruled: bool = False  # of a row in a PDF, whose cells were told apart only by the gaps between them
    reason: Reason | None = None  # why an unread block has no text
    digest: str = ""  # of what was not read, so that the same picture in two documents is no change
    start: int = 0  # in the document's text

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True)
class Document:
    text: str
    blocks: list[Block]

    @property
    def is_typeset(self) -> bool:
        """Whether its spaces and paragraphs were inferred from positions, and so are no evidence of a change."""
        return any(block.page for block in self.blocks[:1])

    @classmethod
    def from_blocks(cls, blocks: Iterable[Block]) -> Self:
        body, footnotes = [], []
        furniture: dict[tuple[Role, str], Block] = {}
        for block in blocks:
            if block.role in FURNITURE:
                furniture.setdefault((block.role, block.text), block)
            elif block.role == "footnote":
                footnotes.append(block)
            else:
                body.append(block)
        last = sorted(furniture.values(), key=lambda block: FURNITURE.index(block.role))
        kept = [block for block in (*body, *footnotes, *last) if block.text or block.reason]
        end = 0
        for block in kept:
            block.start = end + len(_SEPARATOR) if end and block.text else end
            end = block.end
        return cls(_SEPARATOR.join(block.text for block in kept if block.text), kept)

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Each line is a block. Lines in a row with the same number of tabs, two or more, are a table."""
        blocks: list[Block] = []
        for tabs, group in groupby(LINE.finditer(text), lambda line: line[0].count("\t")):
            lines = [line for line in group if not line[0].isspace()]
            if tabs > 1 and len(lines) > 1 and not lines[0][0].startswith("\t\t"):
                blocks += (_tabbed_row(line, line is lines[0]) for line in lines)
            else:
                blocks += (Block(line[0].strip(), start=line.end() - len(line[0].lstrip())) for line in lines)
        return cls(text, blocks)


def styled_text(runs: Iterable[tuple[str, Style]]) -> str:
    """Formatting as characters, the same from every format: 10⁵, H₂O, x^(a) and ~~struck out~~."""
    parts = []
    for style, group in groupby(runs, lambda run: run[1]):
        text = "".join(text for text, _ in group)
        if style.script:
            text = scripted(text, style.script)
        parts.append(_BETWEEN_STOPS.sub(r"~~\g<0>~~", text) if style.is_struck else text)
    return "".join(parts)


def scripted(text: str, script: str) -> str:
    if _MEANS_THE_SAME_RAISED.fullmatch(word := text.strip()):
        return text
    table, sign = (SUPERSCRIPTS, "^") if script == "super" else (_SUBSCRIPTS, "_")
    has_forms = all(ord(character) in table or not character.isalnum() for character in word)
    return text.translate(table) if has_forms else text.replace(word, f"{sign}({word})")


def note_mark(number: object) -> str:
    """Stands where a footnote is referred to, and at the start of the note."""
    return f"[^{number}]"


def unread(reason: Reason, content: bytes = b"", page: int | None = None) -> Block:
    return Block("", "unread", page, reason=reason, digest=xxhash.xxh3_128_hexdigest(content) if content else "")


def table_blocks(rows: Iterable[list[tuple[list[Block], int]]], page: int | None = None) -> Iterator[Block]:
    """The rows of a table, from each cell's blocks and the columns that it spans."""
    rows, is_first = list(rows), True
    is_frame = all(len(row) == 1 for row in rows)
    for row in rows:
        inner = [block for blocks, _ in row for block in blocks]
        if is_frame or any(block.cells for block in inner):  # it only lays out its content
            yield from inner
            is_first = True
            continue
        cells, text = [], ""
        for blocks, span in row:
            content = "\n".join(block.text for block in blocks if block.text)
            text += _SEPARATOR if text and content else ""
            cells.append(Cell(content, len(text), span))
            text += content
        if text:
            yield Block(text, "row", page, cells=tuple(cells), starts_table=is_first)
            is_first = False
        yield from (block for block in inner if block.reason)


def with_role(blocks: Iterable[Block], role: Role) -> list[Block]:
    return [
        replace(block, role=role, cells=(), starts_table=False) if block.text and block.role != "watermark" else block
        for block in blocks
    ]


def check_length(name: object, characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise too_long(name)


def too_long(name: object) -> ValueError:
    return ValueError(f"{name} is over the limit of {MAX_CHARACTERS:,} characters. Compare it in parts.")


def _tabbed_row(line: re.Match[str], starts_table: bool) -> Block:
    cells, start = [], 0
    for cell in line[0].split("\t"):
        cells.append(Cell(cell.strip(), start + len(cell) - len(cell.lstrip())))
        start += len(cell) + 1
    return Block(line[0], "row", cells=tuple(cells), starts_table=starts_table, start=line.start())
