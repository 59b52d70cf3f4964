"""Finds the tables of a PDF that have no grid. Their text is drawn rightwards along a row, and then back."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from .pdf_lines import Line, is_full
from .pdf_tables import Table, TableCell, merged

type _Row = list[list[Line]]  # each cell's lines. A line of the page's ordinary text is a row with one cell.

_MIN_PROSE_CHARACTERS, _MIN_PROSE_LINES = 10, 3
_MAX_CELL_LINES = 15  # more are a column of the page
_MAX_ROW_GAP = 4  # ems


def with_unruled_tables(lines: Sequence[Line]) -> Iterator[Line | Table]:
    """Rows in a row whose cells line up are a table, or else columns of prose."""
    group: list[_Row] = []
    columns: list[tuple[float, float]] = []
    for row in _rows(lines):
        own = [(min(line.left for line in cell), max(line.right for line in cell)) for cell in row]
        together = merged(columns + own)
        if group and not (len(row) > 1 and len(together) >= max(len(columns), len(own)) and _follows(group[-1], row)):
            yield from _as_table(group, columns)
            group, together = [], merged(own)
        group, columns = [*group, row], together
        if len(columns) < 2:
            yield from _as_lines(group)
            group, columns = [], []
    yield from _as_table(group, columns)


def _rows(lines: Sequence[Line]) -> Iterator[_Row]:
    row: _Row = []
    for line in lines:
        for fragment in line.fragments:
            part = replace(line, fragments=[fragment])
            if row and part.left > row[-1][-1].right and part.baseline < _bottom(row) + part.size:
                row.append([part])
            elif row and part.baseline > row[-1][-1].baseline and _is_in_last_cell(row, part, line):
                row[-1].append(part)
            else:
                yield from _finished(row)
                row = [[part]]
    yield from _finished(row)


def _finished(row: _Row) -> list[_Row]:
    """The text above a row was taken for the start of its first cell, and is parted from it here."""
    if len(row) < 2:
        return [[[line]] for cell in row for line in cell]
    first, *rest = row
    # If the other cells are centred beside it, it reaches as far above them as below.
    top = min(cell[0].baseline for cell in rest) - max(0, first[-1].baseline - _bottom(rest)) - first[-1].size / 2
    outside = (i + 1 for i, line in enumerate(first[:-1]) if line.baseline < top or line.right > rest[0][0].left)
    above = max(outside, default=0)
    return [*([[line]] for line in first[:above]), [first[above:], *rest]]


def _is_in_last_cell(row: _Row, part: Line, line: Line) -> bool:
    if len(row) == 1:
        return True
    is_next_line = part.baseline - row[-1][-1].baseline < _MAX_ROW_GAP * part.size
    is_beneath = max(other.right for other in row[-2]) < part.left < max(other.right for other in row[-1])
    return is_next_line and is_beneath and part.left == line.left


def _bottom(row: _Row) -> float:
    return max(cell[-1].baseline for cell in row)


def _follows(above: _Row, row: _Row) -> bool:
    top = min(cell[0].baseline for cell in row)
    return above[0][0].baseline < top < _bottom(above) + _MAX_ROW_GAP * row[0][0].size


def _as_lines(rows: list[_Row]) -> Iterator[Line]:
    for row in rows:
        if all(len(cell) == 1 for cell in row):
            yield replace(row[0][0], fragments=[cell[0].fragments[0] for cell in row])
        else:
            yield from (line for cell in row for line in cell)


def _as_table(rows: list[_Row], columns: list[tuple[float, float]]) -> Iterator[Line | Table]:
    if len(rows) < 2 or any(len(cell) > _MAX_CELL_LINES for row in rows for cell in row):
        yield from _as_lines(rows)
        return
    lefts = [left for left, _ in columns]
    grid = [[TableCell(column, 1, right) for column, (_, right) in enumerate(columns)] for _ in rows]
    for cells, row in zip(grid, rows, strict=True):
        for cell in row:
            cells[bisect_right(lefts, cell[0].left) - 1].lines += cell
    by_column = [[line for cell in column for line in cell.lines] for column in zip(*grid, strict=True)]
    is_drawn_by_line = all(len(cell) == 1 for row in rows for cell in row)
    if is_drawn_by_line and all(map(_is_prose, by_column[:-1])) and len(by_column[-1][0].text) >= _MIN_PROSE_CHARACTERS:
        yield from (line for column in by_column for line in column)
    else:
        first = rows[0][0][0]
        yield Table(
            grid, [*lefts, columns[-1][1]], first.top, _bottom(rows[-1]), [first.page] * len(rows), is_unruled=True
        )


def _is_prose(lines: list[Line]) -> bool:
    edge = max(line.right for line in lines)
    full = [a for a, b in pairwise(lines) if is_full(a, b, edge) and len(a.text) >= _MIN_PROSE_CHARACTERS]
    has_clauses = any("，" in line.text or "," in line.text for line in full)
    return len(lines) >= _MIN_PROSE_LINES and 2 * len(full) > len(lines) and has_clauses
