"""Cuts two documents into the units that are compared: sentences, lines without a stop, and table rows."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import regex

from ..io.documents.blocks import LINE, SAME_GLYPHS, Block, Document
from ..io.documents.numbering import CLAUSE_NUMBER, last_value, number_style

# Unlike the models' rules, these look only at a stop's neighbours, so that an edit cannot move a boundary elsewhere.
_STOP = regex.compile(
    r"""(?: [。！？]+ | [!?]+(?![!-~]) | (?<=\p{Han}{4})\.(?![!-~])
          | (?<=[a-z)]|\d{3}) (?<!\b[A-Z][a-z]{0,2}|\.[a-z]) \. (?=\ +[A-Z\p{Han}]) )
        [”’」』）)》]* (?:\[\^\w+\])*""",
    regex.VERBOSE,
)
_MAX_UNIT = 2000  # characters, as comparing two units is quadratic
# A longer one is cut after these. They depend on the text alone, so that an insertion does not shift every later cut.
_BREAKS = "，,；;" + "".join(map(chr, range(0x4E01, 0xA000, 64)))
_PIECE = regex.compile(rf"[^{_BREAKS}]{{1,{_MAX_UNIT // 4}}}[{_BREAKS}]?|.")
_CLOSED = regex.compile(r"(?r)[。！？!?.；;：:][”’」』）)]*$")
_TITLE = regex.compile(r"[^。！？!?；;，,：:]{1,24}|[^。！？!?；;]{1,40}[：:]")
_NOTE_MARK = regex.compile(r"\[\^\w+\]")
_SERIAL_HEADING = regex.compile(r"(?i)序号?|序號|项次|条款号?|no\.?|#")
_CONTEXT = 4  # characters on each side of a boundary
_WRAP_WIDTHS = range(15, 121)

_WHITE_SPACE = [code for code in range(0x3001) if chr(code).isspace()]
_PRESENTATION: dict[int, str | None] = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
_PRESENTATION |= SAME_GLYPHS | dict(zip(map(ord, "“”‘’‐‑￥"), "\"\"''--¥", strict=True))
_PRESENTATION |= dict.fromkeys([*_WHITE_SPACE, 0xAD, 0x200B, 0x200C, 0x2060, 0xFEFF])


def fold(text: str) -> str:
    """Without what is only presentation: white space, width and the shape of quotes. Case counts."""
    return unicodedata.normalize("NFC", text.translate(_PRESENTATION))


@dataclass(slots=True)
class Unit:
    start: int
    end: int
    text: str
    key: str  # the folded text
    block: Block
    starts_line: bool
    head: Block | None = None  # of a row: its table's first row
    number: str = ""  # the clause's or the row's own, as written
    body: str = ""  # the key, without that number or those of footnotes

    @property
    def is_row(self) -> bool:
        return self.head is not None

    @property
    def is_title(self) -> bool:
        if self.block.role == "heading":
            return True
        is_whole_line = self.starts_line and not self.is_row
        return is_whole_line and _TITLE.fullmatch(self.text, len(self.number)) is not None


def split_units(document: Document, blocks: Iterable[Block]) -> list[Unit]:
    units, head = [], None
    for block in blocks:
        if block.cells:
            head = block if block.starts_table or head is None else head
            units.append(Unit(block.start, block.end, block.text, fold(block.text), block, True, head))
        else:
            units += (unit for line in LINE.finditer(block.text) for unit in _sentences(block, *line.span()))
    if not document.is_typeset:
        units = _joined(document, units, _wrapped_lines(document, units))
    return _with_numbers(units)


def cut_alike(documents: Sequence[Document], sides: Sequence[list[Unit]]) -> list[list[Unit]]:
    """Joins units that the other document has in one piece, so that a line break alone leaves them equal."""
    streams = ["".join(unit.key for unit in units) for units in sides]
    contexts = [
        [stream[max(0, end - _CONTEXT) : end + _CONTEXT] for end in accumulate(len(unit.key) for unit in units[:-1])]
        for stream, units in zip(streams, sides, strict=True)
    ]
    result = []
    for own, other in ((0, 1), (1, 0)):
        stream, lone = streams[other], set(contexts[own]) - set(contexts[other])
        unbroken = {
            piece
            for size in set(map(len, lone))
            for start in range(len(stream))
            if (piece := stream[start : start + size]) in lone
        }
        joins = {index + 1 for index, context in enumerate(contexts[own]) if context in unbroken}
        result.append(_with_numbers(_joined(documents[own], sides[own], joins)) if joins else sides[own])
    return result


def without_note_numbers(key: str) -> str:
    return _NOTE_MARK.sub("[^]", key) if "[^" in key else key


def _sentences(block: Block, start: int, end: int) -> Iterator[Unit]:
    cuts = [start]
    for stop in [*(stop.end() for stop in _STOP.finditer(block.text, start, end)), end]:
        is_overlong = stop - cuts[-1] > _MAX_UNIT
        cuts += [piece.end() for piece in _PIECE.finditer(block.text, cuts[-1], stop)] if is_overlong else [stop]
    for left, right in pairwise(cuts):
        if text := block.text[left:right].strip():
            offset = block.start + block.text.index(text, left)
            yield Unit(offset, offset + len(text), text, fold(text), block, left == start)


def _wrapped_lines(document: Document, units: list[Unit]) -> set[int]:
    """In a text whose lines were cut to one width, the units that go on with the sentence before them."""
    lines = sorted(LINE.findall(document.text), key=len)
    width = len(lines[len(lines) * 9 // 10]) if lines else 0
    full = [line.strip() for line in lines if len(line) >= 0.8 * width]
    # Its sentences end anywhere in a line. Those of a list do not.
    cut = [line for line in full if not _CLOSED.search(line) and _STOP.search(line)]
    if width not in _WRAP_WIDTHS or len(cut) < max(2, len(full) / 5):
        return set()
    wrapped, line_start = set(), 0
    for index, (unit, following) in enumerate(pairwise(units), 1):
        line_start = unit.start if unit.starts_line else line_start
        is_full = following.starts_line and unit.end - line_start >= 0.8 * width
        is_next_line = document.text[unit.end : following.start] in ("\n", "\r\n")
        if is_full and is_next_line and not _CLOSED.search(unit.text) and not CLAUSE_NUMBER.match(following.text):
            wrapped.add(index)
    return wrapped


def _joined(document: Document, units: list[Unit], joins: set[int]) -> list[Unit]:
    """`joins` are the indices of those that go on with the one before. A row stays a row."""
    result: list[Unit] = []
    for index, unit in enumerate(units):
        if index in joins and not (unit.is_row or result[-1].is_row) and unit.end - result[-1].start < 2 * _MAX_UNIT:
            first = result.pop()
            text = document.text[first.start : unit.end]
            unit = Unit(first.start, unit.end, text, first.key + unit.key, first.block, first.starts_line)
        result.append(unit)
    return result


def _with_numbers(units: list[Unit]) -> list[Unit]:
    """A number that could also be a quantity or a reference is the clause's own only if it counts along."""
    lists: dict[str, list[tuple[Unit, str, bool]]] = defaultdict(list)
    for unit in units:
        unit.number = ""
        if unit.head is not None:
            if unit.block is not unit.head and _SERIAL_HEADING.fullmatch(fold(unit.head.cells[0].text)):
                first = unit.block.cells[0].text
                unit.number = first if first.isdecimal() or CLAUSE_NUMBER.fullmatch(first) else ""
        elif unit.block.number and unit.start == unit.block.start and unit.text.startswith(unit.block.number):
            # A box or a tick in place of a bullet says something.
            unit.number = unit.block.number if any(map(str.isalnum, unit.block.number)) else ""
        elif found := CLAUSE_NUMBER.match(unit.text):
            is_doubtful = found["decimal"] or (found["division"] and not found[0][-1].isspace())
            lists[number_style(found[0])].append((unit, found[0], bool(is_doubtful)))
    for entries in lists.values():
        values = [0, *(last_value(number) or -1 for _, number, _ in entries), 0]
        for index, (unit, number, is_doubtful) in enumerate(entries, 1):
            counts_along = values[index] in (1, values[index - 1] + 1, values[index + 1] - 1)
            unit.number = number if counts_along or not is_doubtful else ""
    for unit in units:
        unit.body = without_note_numbers(unit.key[len(fold(unit.number)) :])
    return units
