"""From a page's glyphs to lines in reading order, and from lines to paragraphs."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from .blocks import Block, Style, styled_text
from .numbering import CLAUSE_NUMBER
from .pdf_content import Glyph, Rule, as_text

# Distances are in ems.
_SAME_LINE = 0.6
_WORD_GAP, _CELL_GAP = 0.17, 1.2
_RAGGED = 2.1  # a full line can end this short, as a mark may not start the next one
_MIN_FULL_LINE = 8
_NEIGHBOURS = 12  # the lines on either side that show where a column ends
_MIN_COLUMN_LINES, _MAX_REORDERED_LINES = 4, 1000
_SCRIPT_SIZE, _HEADING_SIZE = 0.88, 1.12
_PLAIN = Style()
_CLOSED = re.compile(r"[。！？；：.!?;:][”’」』)）]*$")
_LATIN_WORD = re.compile(r"[!-~]*")
_BETWEEN_WORDS = re.compile(r"""(?<=[a-zA-Z0-9,.;:!?)])\n(?=[a-zA-Z("'])|(?<=[a-zA-Z])\n(?=\d)""")
_LEADER = re.compile(r"(?:\.{4}|…{2}|·{4})\s*\d+$")


class Fragment(NamedTuple):
    """A stretch of a line, between gaps as wide as those that part cells."""

    text: str
    left: float
    right: float


@dataclass
class Line:
    fragments: list[Fragment]
    baseline: float
    size: float
    page: int

    @property
    def text(self) -> str:
        return " ".join(fragment.text for fragment in self.fragments)

    @property
    def left(self) -> float:
        return self.fragments[0].left

    @property
    def right(self) -> float:
        return self.fragments[-1].right

    @property
    def top(self) -> float:
        return self.baseline - self.size / 2

    @property
    def bottom(self) -> float:
        return self.baseline


def read_lines(glyphs: Iterable[Glyph], rules: Sequence[Rule], page: int) -> list[Line]:
    """In the order of drawing, which follows columns and cells, except that what was drawn late is put in its place."""
    runs: list[list[Glyph]] = []
    for glyph in glyphs:
        if runs and _is_level(end := runs[-1][-1], glyph) and glyph.left > end.left - end.size / 2:
            runs[-1].append(glyph)
        elif not glyph.text.isspace():
            runs.append([glyph])
    if len(runs) > _MAX_REORDERED_LINES:
        return [_line(run, rules, page) for run in runs]
    placed: list[list[Glyph]] = []
    last, lowest = -1, -float("inf")
    for run in runs:
        if run[0].baseline > lowest + run[0].size:
            placed.insert(last := len(placed), run)
        elif not _join_its_line(run, placed):
            placed.insert(last := _position(run, placed, last), run)
        lowest = max(lowest, run[0].baseline)
    return [_line(run, rules, page) for run in placed]


def body_size(lines: Iterable[Line]) -> float:
    sizes = Counter[float]()
    for line in lines:
        sizes[round(line.size, 1)] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=1)


def paragraphs(lines: Sequence[Line], size: float, right_edge: float | None = None) -> Iterator[Block]:
    """`size` is that of the body text. `right_edge` is for lines in a cell."""
    steps = [b.baseline - a.baseline for a, b in pairwise(lines) if b.baseline - a.baseline > a.size / 2]
    pitch = sorted(steps)[len(steps) // 4] if steps else 0
    parts: list[Line] = []
    for index, line in enumerate(lines):
        parts.append(line)
        if index + 1 == len(lines) or not _wraps(line, lines[index + 1], right_edge or _edge(lines, index), pitch):
            is_heading = line.size >= _HEADING_SIZE * size and len(parts) <= 2
            yield Block(joined(part.text for part in parts), "heading" if is_heading else "paragraph", parts[0].page)
            parts = []


def joined(lines: Iterable[str]) -> str:
    """A word that was hyphenated keeps a soft hyphen, as the hyphen may or may not be its own."""
    text = _BETWEEN_WORDS.sub(" ", "\n".join(lines))
    return re.sub(r"(?<![a-z])\xad|\xad(?![a-z])", "-", text.replace("~~\n~~", "").replace("\n", ""))


def is_full(line: Line, following: Line, edge: float) -> bool:
    """Whether the line ended because the start of the following one did not fit."""
    word = _LATIN_WORD.match(following.text)
    return edge - line.right < line.size * (_RAGGED + 0.55 * (word.end() if word else 0))


def _is_level(a: Glyph, b: Glyph) -> bool:
    return abs(a.baseline - b.baseline) < _SAME_LINE * max(a.size, b.size)


def _overlaps(run: list[Glyph], other: list[Glyph]) -> bool:
    reach = run[0].size / 2
    return other[0].left < run[-1].right + reach and run[0].left - reach < other[-1].right


def _join_its_line(run: list[Glyph], placed: list[list[Glyph]]) -> bool:
    for other in placed:
        if _is_level(other[0], run[0]) and _overlaps(run, other):
            before = sum(glyph.left < run[0].left for glyph in other)
            other[before:before] = run
            return True
    return False


def _position(run: list[Glyph], placed: list[list[Glyph]], last: int) -> int:
    """Where a run that is not the lowest so far belongs. `last` is where the one before it went."""
    y, size = run[0].baseline, run[0].size
    if y > placed[last][0].baseline - size / 2:  # it goes on down its column
        above = (i for i in range(last, len(placed)) if placed[i][0].baseline < y and _overlaps(run, placed[i]))
        return max(above, default=last) + 1
    on_left = [other[0].baseline for other in placed if other[-1].right < run[0].left]
    ended_column = placed[last][-1].right < run[0].left and len(on_left) >= _MIN_COLUMN_LINES
    opens_column = ended_column or any(abs(baseline - y) < 2 * size for baseline in on_left)
    beneath = (
        index
        for index, other in enumerate(placed)
        if other[0].baseline > y and (not opens_column or _overlaps(run, other))
    )
    return next(beneath, len(placed))


def _line(glyphs: list[Glyph], rules: Sequence[Rule], page: int) -> Line:
    while glyphs[-1].text.isspace():
        glyphs.pop()
    size = _main_size(glyphs)
    baseline = median_low(glyph.baseline for glyph in glyphs if glyph.size == size)
    strikes = [rule for rule in rules if 0.18 * size < baseline - rule.position < 0.55 * size]
    gaps = [b.left - a.right for a, b in pairwise(glyphs)]
    tracking = min(max(median_low(gaps), 0), size) if len(gaps) > 2 else 0  # the spacing between all of its letters
    fragments: list[Fragment] = []
    runs: list[tuple[str, Style]] = []
    left = glyphs[0].left
    for glyph, gap in zip(glyphs, [*gaps, float("inf")], strict=True):
        runs.append((glyph.text, _style(glyph, baseline, size, strikes) if strikes or glyph.size != size else _PLAIN))
        if gap - tracking > _CELL_GAP * size:
            text = as_text(styled_text(runs)).strip()
            if len(fragments) == 1 and CLAUSE_NUMBER.fullmatch(fragments[0].text):  # the tab after a number
                text, left = f"{fragments[0].text} {text}", fragments.pop().left
            fragments += [Fragment(text, left, glyph.right)] if text else []
            runs, left = [], glyph.right + gap
        elif gap - tracking > _WORD_GAP * size and glyph.text.isascii() and not glyph.text.isspace():
            runs.append((" ", runs[-1][1]))
        elif gap - tracking > size / 2:
            runs.append((" ", _PLAIN))
    return Line(fragments, baseline, size, page)


def _main_size(glyphs: list[Glyph]) -> float:
    """The one that covers the most paper."""
    counts = Counter(glyph.size for glyph in glyphs)
    return max(counts, key=lambda size: counts[size] * size**2)


def _style(glyph: Glyph, baseline: float, size: float, strikes: list[Rule]) -> Style:
    middle, rise = (glyph.left + glyph.right) / 2, (baseline - glyph.baseline) / size
    is_struck = any(rule.start < middle < rule.end for rule in strikes)
    if glyph.size > _SCRIPT_SIZE * size:
        return Style(is_struck)
    return Style(is_struck, "super" if rise > 0.2 else "sub" if rise < -0.07 else "")


def _edge(lines: Sequence[Line], index: int) -> float:
    """The right edge of a line's column, from the lines near it. One that spans two columns says nothing of it."""
    line = lines[index]
    near = [other for other in lines[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1] if other.page == line.page]
    beside = [
        other.left for other in near if other.left > line.right and abs(other.baseline - line.baseline) < line.size
    ]
    limit = min(beside, default=float("inf"))
    return max(other.right for other in near if other.right <= limit or other is line)


def _wraps(line: Line, following: Line, edge: float, pitch: float) -> bool:
    step = following.baseline - line.baseline
    is_beneath = line.page == following.page and step > 0
    if abs(line.size - following.size) > 0.1 * line.size or (is_beneath and step > 1.25 * pitch):
        return False
    if not is_full(line, following, edge) or len(line.fragments) > 1 or _LEADER.search(line.text):
        return False
    if _CLOSED.search(line.text):
        is_indented = is_beneath and following.left - line.left > line.size and not CLAUSE_NUMBER.match(line.text)
        return not is_indented and not CLAUSE_NUMBER.match(following.text)
    number = CLAUSE_NUMBER.match(following.text)
    return not (number and number[0][-1].isspace()) and line.right - line.left >= _MIN_FULL_LINE * line.size
