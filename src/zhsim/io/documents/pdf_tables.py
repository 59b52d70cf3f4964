"""A PDF's tables, and finding those that are ruled."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from .blocks import Block, table_blocks
from .pdf_content import Glyph, PageContent, Rule
from .pdf_lines import Line, is_full, paragraphs, read_lines

_TOLERANCE = 3.0  # points
_MAX_RULES = 500  # each way, once those in line are joined. More are a drawing.
_CELL_PADDING = 6.0


@dataclass
class TableCell:
    column: int
    span: int
    right: float
    lines: list[Line] = field(default_factory=list)


@dataclass
class Table:
    rows: list[list[TableCell]]
    edges: list[float]  # of its columns
    top: float
    bottom: float
    pages: list[int]  # of each row
    is_unruled: bool = False

    @property
    def left(self) -> float:
        return self.edges[0]

    @property
    def right(self) -> float:
        return self.edges[-1]

    def blocks(self) -> Iterator[Block]:
        rows = [
            [([*paragraphs(cell.lines, 1, cell.right - _CELL_PADDING)], cell.span) for cell in row] for row in self.rows
        ]
        pages = iter([page for page, row in zip(self.pages, self.rows, strict=True) if any(c.lines for c in row)])
        for block in table_blocks(rows):
            as_row = replace(block, page=next(pages), is_unruled=self.is_unruled) if block.cells else None
            yield as_row or replace(block, role="paragraph")

    def take_continuation(self, other: Table) -> bool:
        """Adds the rows of a table that opens the next page or column, if it is the rest of this one."""
        shifts = [a - b for a, b in zip(self.edges, other.edges, strict=False)]
        is_in_line = len(self.edges) == len(other.edges) and max(shifts) - min(shifts) <= _TOLERANCE
        if not is_in_line and _texts(self.rows[0]) != _texts(other.rows[0]):
            return False
        rows, repeated = other.rows, 0
        while repeated < min(len(self.rows), len(rows)) - 1 and _texts(rows[repeated]) == _texts(self.rows[repeated]):
            repeated += 1
        rows = rows[repeated:]  # the heading, printed again
        if _is_rest_of_row(self.rows[-1], rows[0]):
            for cell, rest in zip(self.rows[-1], rows.pop(0), strict=True):
                cell.lines += rest.lines
        self.rows += rows
        self.edges = other.edges
        self.pages += other.pages[: len(rows)]
        return True


def split_off_tables(content: PageContent) -> tuple[list[Glyph], list[Table]]:
    """The glyphs that are in no ruled table, and those tables."""
    glyphs, tables = content.glyphs, []
    for horizontals, verticals in _grids(_joined(content.horizontals), _joined(content.verticals)):
        xs, ys = _edges(verticals, horizontals), _edges(horizontals, verticals)
        if len(xs) < 3 or len(ys) < 2:
            continue
        inside: dict[tuple[int, int], list[Glyph]] = defaultdict(list)
        outside: list[Glyph] = []
        owners = _owners(xs, ys, horizontals, verticals)
        for glyph in glyphs:
            place = (
                bisect_right(ys, glyph.baseline - glyph.size / 3) - 1,
                bisect_right(xs, (glyph.left + glyph.right) / 2) - 1,
            )
            (inside[owners[place]] if place in owners else outside).append(glyph)
        if not inside:
            continue
        rows: list[list[TableCell]] = []
        for row in range(len(ys) - 1):
            rows.append([])
            for column, right in enumerate(xs[1:]):
                if column and owners[row, column] == owners[row, column - 1]:
                    rows[-1][-1].span, rows[-1][-1].right = rows[-1][-1].span + 1, right
                else:
                    lines = read_lines(inside.get((row, column), []), content.horizontals, content.number)
                    rows[-1].append(TableCell(column, 1, right, lines))
        glyphs = outside
        tables.append(Table(rows, xs, ys[0], ys[-1], [content.number] * len(rows)))
    return glyphs, tables


def merged(intervals: list[tuple[float, float]]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1] + _TOLERANCE:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _joined(rules: list[Rule]) -> list[Rule]:
    """The borders of neighbouring cells as one rule."""
    positions = merged([(rule.position, rule.position) for rule in rules])
    starts, in_line = [start for start, _ in positions], defaultdict(list)
    for rule in rules:
        in_line[positions[bisect_right(starts, rule.position) - 1]].append((rule.start, rule.end))
    return [Rule(sum(position) / 2, *span) for position, spans in in_line.items() for span in merged(spans)]


def _covers(rule: Rule, point: float) -> bool:
    return rule.start - _TOLERANCE <= point <= rule.end + _TOLERANCE


def _grids(horizontals: list[Rule], verticals: list[Rule]) -> list[tuple[set[Rule], set[Rule]]]:
    """The sets of rules that touch one another."""
    grids: list[tuple[set[Rule], set[Rule]]] = []
    for vertical in verticals if max(len(horizontals), len(verticals)) <= _MAX_RULES else []:
        across = {h for h in horizontals if _covers(h, vertical.position) and _covers(vertical, h.position)}
        touched = [grid for grid in grids if grid[0] & across]
        grids = [grid for grid in grids if not grid[0] & across]
        if across:
            grids.append((across.union(*(h for h, _ in touched)), {vertical}.union(*(v for _, v in touched))))
    return sorted(grids, key=lambda grid: max(rule.end - rule.start for rule in grid[0]))  # an inner one goes first


def _edges(along: set[Rule], across: set[Rule]) -> list[float]:
    """With the ends of the rules across, for a table that is open at its sides or cut by the page."""
    points = [*(rule.position for rule in along), min(rule.start for rule in across), max(rule.end for rule in across)]
    return [(start + end) / 2 for start, end in merged([(point, point) for point in points])]


def _owners(
    xs: list[float], ys: list[float], horizontals: set[Rule], verticals: set[Rule]
) -> dict[tuple[int, int], tuple[int, int]]:
    """For each row and column of the grid, where the cell that covers it starts."""
    by_x = [[rule for rule in verticals if abs(rule.position - x) <= _TOLERANCE] for x in xs]
    owners: dict[tuple[int, int], tuple[int, int]] = {}
    for row, (top, bottom) in enumerate(pairwise(ys)):
        above = [rule for rule in horizontals if abs(rule.position - top) <= _TOLERANCE]
        for column, (left, right) in enumerate(pairwise(xs)):
            if column and not any(_covers(rule, (top + bottom) / 2) for rule in by_x[column]):
                owners[row, column] = owners[row, column - 1]
            elif row and not any(_covers(rule, (left + right) / 2) for rule in above):
                owners[row, column] = owners[row - 1, column]
            else:
                owners[row, column] = row, column
    return owners


def _texts(row: list[TableCell]) -> list[str]:
    return ["".join(line.text for line in cell.lines) for cell in row]


def _is_rest_of_row(last: list[TableCell], first: list[TableCell]) -> bool:
    """Whether the page broke within a row: some cells are done, and each of the others goes on from a full line."""
    if [cell.column for cell in last] != [cell.column for cell in first]:
        return False
    pairs = list(zip(last, first, strict=True))
    bottom = max((cell.lines[-1].baseline for cell in last if cell.lines), default=0)

    def goes_on(cell: TableCell, rest: Line) -> bool:
        line = cell.lines[-1]
        is_figure = line.text[-1].isdigit() and rest.text[0].isdigit()  # a column of them is always about full
        return bottom - line.baseline < line.size and not is_figure and is_full(line, rest, cell.right - _CELL_PADDING)

    going_on = [a.lines and goes_on(a, b.lines[0]) for a, b in pairs if b.lines]
    return any(a.lines and not b.lines for a, b in pairs) and bool(going_on) and all(going_on)
