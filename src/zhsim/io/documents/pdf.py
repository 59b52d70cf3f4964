"""Blocks from a PDF: its text told apart from page furniture and footnotes, and rejoined across pages."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

from .blocks import SUPERSCRIPTS, Block, note_mark, unread, with_role
from .numbering import PAGE_NUMBER
from .pdf_content import PageContent, read_pages
from .pdf_lines import Line, body_size, paragraphs, read_lines
from .pdf_tables import Table, split_off_tables
from .pdf_unruled import with_unruled_tables

# Shares of the page's height, from its top or bottom edge.
_MARGIN, _OUTER_MARGIN = 0.16, 0.075
_SMALL_PRINT = 0.93  # of the body's size
_MAX_FURNITURE_LINES = 3
_TOLERANCE = 4  # points
_EDGE_NUMBER = re.compile(r"^\d{1,4}(?!\d)|(?<!\d)\d{1,4}$")
_RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_NOTE_NUMBER = re.compile(rf"(?:[{_RAISED_DIGITS}]{{1,3}}|\d{{1,3}})")


@dataclass
class _Page:
    content: PageContent
    lines: list[Line]
    tables: list[Table]

    def table_lines(self) -> list[Line]:
        return [line for table in self.tables for row in table.rows for cell in row for line in cell.lines]

    def from_edge(self, y: float) -> float:
        top, bottom = self.content.top, self.content.bottom
        return min(y - top, bottom - y) / (bottom - top or 1)


def read_pdf(path: Path) -> list[Block]:
    pages = read_pages(path, _lay_out)
    size = body_size(line for page in pages for line in page.lines)
    footnotes = [block for page in pages for block in _take_footnotes(page, size)]
    furniture = list(_take_furniture(pages, size))
    pictures = Counter(digest for page in pages for digest in {block.digest for block, *_ in page.content.pictures})
    items: list[Line | Table] = []
    aside: list[Block] = []  # after the rest, so that it cuts no sentence in two
    for page in pages:
        for index, item in enumerate(_in_order(page)):
            if items and isinstance(last := items[-1], Table) and isinstance(item, Table):
                opens_column = index == 0 or item.left > last.right
                if opens_column and last.take_continuation(item):
                    continue
            items.append(item)
        aside += [Block(page.content.sideways, "text box", page.content.number), *_unread_parts(page, pictures)]
        furniture += (Block(text, "watermark", page.content.number) for text in page.content.watermarks)
    blocks: list[Block] = []
    for _, group in groupby(items, type):
        run = list(group)
        blocks += paragraphs([item for item in run if isinstance(item, Line)], size)
        blocks += (block for item in run if isinstance(item, Table) for block in item.blocks())
    if not any(block.text for block in blocks) and any(block.reason for block in aside):
        raise ValueError(f"{path} has pictures and no text, as a scan does. Run OCR on it first.")
    return blocks + aside + footnotes + furniture


def _lay_out(content: PageContent) -> _Page:
    glyphs, tables = split_off_tables(content)
    content.glyphs = []
    return _Page(content, read_lines(glyphs, content.horizontals, content.number), tables)


def _in_order(page: _Page) -> list[Line | Table]:
    """Each ruled table goes before the first thing that is beneath it, or in a later column."""
    items = list(with_unruled_tables(page.lines))
    for table in sorted(page.tables, key=lambda table: table.top):
        beside = [item for item in (*items, *page.tables) if item.top < table.bottom and table.top < item.bottom]
        left = table.left if any(item.right < table.left for item in beside) else -math.inf
        right = table.right if any(item.left > table.right for item in beside) else math.inf
        later = (i for i, item in enumerate(items) if item.left > right or (item.top > table.top and item.right > left))
        items.insert(next(later, len(items)), table)
    return items


def _unread_parts(page: _Page, pictures: Counter[str]) -> Iterator[Block]:
    content = page.content
    if not page.lines and not page.tables and (content.pictures or content.has_outlines):
        yield unread("page", page=content.number)
        return
    if content.has_unknown_glyphs:
        yield unread("font", page=content.number)
    for block, top, bottom in content.pictures:
        # A logo or a background.
        is_in_margin = (
            bottom - top < _MARGIN * (content.bottom - content.top)
            and page.from_edge((top + bottom) / 2) < _OUTER_MARGIN
        )
        if not is_in_margin and pictures[block.digest]:
            pictures[block.digest] = 0  # once, however many pages have it
            yield block


def _take_footnotes(page: _Page, size: float) -> list[Block]:
    """Small print that starts with a number which stands raised in the text above it."""
    notes: list[list[Line]] = []
    body = page.table_lines()
    kept = []
    for line in page.lines:
        is_small = line.size < _SMALL_PRINT * size
        if is_small and (number := _NOTE_NUMBER.match(line.text)) and _mark_reference(body, line, number[0]):
            notes.append([line])
        elif is_small and notes and 0 < line.baseline - notes[-1][-1].baseline < 1.8 * line.size:
            notes[-1].append(line)
        else:
            body.append(line)
            kept.append(line)
    page.lines = kept
    return with_role((block for note in notes for block in paragraphs(note, size)), "footnote")


def _mark_reference(body: list[Line], note: Line, number: str) -> bool:
    """Writes the note's number as a docx's is written, in the text and in the note."""
    raised = number.translate(SUPERSCRIPTS)
    mark = note_mark("".join(str(_RAISED_DIGITS.index(digit)) for digit in raised if digit in _RAISED_DIGITS))
    reference = re.compile(f"(?<![{_RAISED_DIGITS}]){raised}(?![{_RAISED_DIGITS}])")
    # An exponent, as in 10² or m², is the less likely of two.
    found = [
        (fragment.text[: hit.start()][-1:].isascii(), order, index, hit)
        for order, line in enumerate(body)
        for index, fragment in enumerate(line.fragments)
        for hit in reference.finditer(fragment.text)
        if line.baseline < note.baseline
    ]
    if not found:
        return False
    _, order, index, hit = min(found, key=lambda candidate: candidate[:3])
    fragments = body[order].fragments
    fragments[index] = fragments[index]._replace(text=hit.string[: hit.start()] + mark + hit.string[hit.end() :])
    note.fragments = [note.fragments[0]._replace(text=f"{mark} {note.text[len(number) :].lstrip()}", right=note.right)]
    return True


def _take_furniture(pages: list[_Page], size: float) -> Iterator[Block]:
    """Lines at the edge of the page that recur there, are page numbers, or are small print in the outer margin."""
    edges = [(page, role, _edge_lines(page, role)) for page in pages for role in ("header", "footer")]
    counts = Counter(key for _, _, lines in edges for line, _ in lines for key in set(_keys(line)))
    seen: set[str] = set()
    for page, role, lines in edges:
        taken = 0
        for index, (line, is_set_off) in enumerate(lines):
            recurs = max(counts[key] for key in _keys(line)) > 1
            is_small, is_outer = line.size < _SMALL_PRINT * size, page.from_edge(line.baseline) < _OUTER_MARGIN
            if number := PAGE_NUMBER.fullmatch(line.text):
                is_furniture = recurs or not number[0].isalnum() or "页" in number[0] or number[0] == str(line.page)
                is_furniture &= is_set_off or is_small or recurs
            else:
                is_furniture = (recurs and (is_set_off or is_small)) or (is_small and is_outer and is_set_off)
            if is_furniture:
                taken = index + 1
            elif not recurs and not (is_small and is_outer):
                break
        for line, _ in lines[:taken]:
            page.lines = [other for other in page.lines if other is not line]
            if seen.isdisjoint(texts := {text for _, text in _keys(line)}):
                # As in a docx, so that it does not matter on which page the line is first found.
                is_counting = counts[_keys(line)[1]] > counts[_keys(line)[0]]
                text = _EDGE_NUMBER.sub("1", line.text, 1) if is_counting else line.text
                yield Block(text, "header" if role == "header" else "footer", line.page)
            seen |= texts


def _edge_lines(page: _Page, role: str) -> list[tuple[Line, bool]]:
    """The outermost lines, each with whether a wide gap sets it off from the text."""
    sign = 1 if role == "header" else -1
    lines = sorted(page.lines, key=lambda line: sign * line.baseline)
    middle = (page.content.top + page.content.bottom) / 2
    heights = sorted({sign * line.baseline for line in lines + page.table_lines()})
    steps = sorted(b - a for a, b in pairwise(heights) if b - a > _TOLERANCE)
    found = []
    for line in lines[:_MAX_FURNITURE_LINES]:
        if page.from_edge(line.baseline) > _MARGIN or sign * (line.baseline - middle) > 0:
            break
        gap = next((y - sign * line.baseline for y in heights if y - sign * line.baseline > line.size / 2), math.inf)
        usual = min(steps[len(steps) // 2] if steps else math.inf, 2.2 * line.size)
        found.append((line, gap > 1.3 * usual))
    return found


def _keys(line: Line) -> list[tuple[int, str]]:
    """What a running head has in common with itself on other pages. A number that counts along is no difference."""
    text = PAGE_NUMBER.sub(lambda number: number[0] if number["bare"] else "#", line.text)
    counting = _EDGE_NUMBER.sub(lambda number: f"#{int(number[0]) - line.page}", text)
    return [(round(line.baseline / _TOLERANCE), "".join(form.split())) for form in (text, counting)]
