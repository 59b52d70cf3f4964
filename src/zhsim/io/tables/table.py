"""A grid with its header found and its rows checked."""

import logging
import re
import reprlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

from .columns import find_label, find_texts, find_wordings, holds_labels, is_header
from .grid import Grid, ReadOptions, Row, is_blank
from .labels import parse_label
from .sources import Source, open_grids

logger = logging.getLogger(__name__)

_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 30
_COUNT = r"共?[\d\s.,%¥￥/—-]*[条條个個题題项項行分次元对组]?"
_TOTAL = re.compile(rf"((合|总|總|小|共)\s*(计|計)|总数|汇总|(grand )?totals?)\s*+[:：]?\s*+{_COUNT}", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Record:
    origin: str  # the file and the row, for messages
    cells: Sequence[object]
    texts: tuple[str, ...]


class Table:
    """Rows with one text each, or with two. `names` has "" for a column with no name."""

    def __init__(self, grid: Grid, reading: ReadOptions, sides: int) -> None:
        self.name = grid.name
        self._grid, self._reading, self._sides = grid, reading, sides
        self._has_total = False
        sample = list(islice(self._filled_rows(), _SAMPLE_ROWS))
        self._start, header = (0, grid.columns) if grid.columns is not None else self._find_header(sample)
        self._header = ["" if is_blank(cell) else str(cell).strip() for cell in header]
        body = [cells for number, cells in sample if number > self._start]
        if not body:
            raise ValueError(f"{self.name} has no rows{' below its header' if self._start else ''}.")
        widths = list(map(len, body))
        self._min_cells = max((i + 1 for i, name in enumerate(self._header) if name), default=0)
        width = max(widths, key=widths.count)
        if self._min_cells:
            # Cells past the header's are an unnamed column only if the header has room for it: they may be a comma.
            width = len(self._header)
        self._min_cells = self._min_cells or min(width, max(map(_filled_width, body)))
        self.names = self._header + [""] * (width - len(self._header))
        self._columns = list(zip(*(cells for _, cells in islice(self._fitted_rows(), len(body))), strict=True))
        with self._naming_the_file():
            self.text_columns = find_texts(self.names, self._columns, reading, sides)
        if not header and reading.get("header_row") is None:
            self._check_first_row_is_data()

    def __iter__(self) -> Iterator[Record]:
        (text, *_), above = self.text_columns, None
        wordings = find_wordings(self.names, text) if self._sides == 1 else []
        for number, cells in self._fitted_rows():
            if wordings and is_blank(cells[text]) and not all(is_blank(cells[column]) for column in wordings):
                cells = [*cells[:text], above, *cells[text + 1 :]]  # as a merged cell is saved in a CSV
            above, origin = cells[text], f"{self.name}, row {number}"
            yield Record(origin, cells, tuple(self._text(cells, column, origin) for column in self.text_columns))

    def find_label_column(self) -> int | None:
        with self._naming_the_file():
            return find_label(self.names, self._columns, self.text_columns, self._reading)

    def column_name(self, column: int) -> str:
        return self.names[column] or f"column {column + 1}"

    def _filled_rows(self) -> Iterator[Row]:
        """Without a closing row of totals."""
        last, count = None, 0
        for row in self._grid.rows():
            if not all(map(is_blank, row[1])):
                if last is not None:
                    yield last
                last, count = row, count + 1
        if last is None:
            return
        if count == 1 or not self._grid.is_sheet or not _is_total(last[1]):
            yield last
        elif not self._has_total:
            self._has_total = True
            logger.info("%s: row %d is read as a total, and left out.", self.name, last[0])

    def _fitted_rows(self) -> Iterator[Row]:
        width = len(self.names)
        for number, cells in self._filled_rows():
            if number <= self._start:
                continue
            if len(cells) != width:
                if len(cells) < self._min_cells or _filled_width(cells) > width:
                    raise ValueError(
                        f"{self.name}, row {number}: expected {width} cells, but it has {len(cells)}: "
                        f"{reprlib.repr(list(cells))}. A cell with a separator or a line break in it needs quotes."
                    )
                cells = [*cells[:width], *[""] * (width - len(cells))]
            if self._start and cells == self.names:
                raise ValueError(f"{self.name}, row {number}: the header is repeated. Remove that row.")
            yield number, cells

    def _find_header(self, sample: list[Row]) -> tuple[int, Sequence[object]]:
        """The number of the last row that is not data, and the header, which is empty when there is none."""
        if (given := self._reading.get("header_row")) is not None:
            if given and given not in dict(sample):
                raise ValueError(f"{self.name}, row {given}: the header row is empty or past the end.")
            return given, dict(sample).get(given, [])
        for position, (number, cells) in enumerate(sample[: _MAX_TITLE_ROWS if self._sides == 2 else 3]):
            if is_header(cells, self._reading, self._sides):
                self._skip(sample[:position], sum(not is_blank(cell) for cell in cells))
                return number, cells
        # With no header, only an empty row below it tells a title from a pair that lacks its second text.
        if (
            self._sides == 2
            and len(sample) > 1
            and _filled_width(sample[0][1]) == 1
            and sample[1][0] > sample[0][0] + 1
        ):
            self._skip(sample[:1], 2)
            return sample[0][0], []
        return 0, []

    def _skip(self, titles: list[Row], header_width: int) -> None:
        for number, cells in titles:
            if sum(not is_blank(cell) for cell in cells) >= header_width:
                raise ValueError(
                    f"{self.name}, row {number}: this looks like data, but a row below it looks like a header. "
                    "Give the header's number with `header_row`, or 0 if there is none."
                )
        if titles:
            logger.info("%s: the rows up to %d are read as a title.", self.name, titles[-1][0])

    def _check_first_row_is_data(self) -> None:
        for column, (first, *rest) in enumerate(self._columns):
            is_odd = not is_blank(first) and parse_label(first) is None and holds_labels(rest)
            if is_odd and column not in self.text_columns:
                number, _ = next(self._fitted_rows())
                raise ValueError(
                    f"{self.name}, row {number}: {reprlib.repr(first)} stands above a column of labels or numbers. If "
                    f"this row is a header, pass `header_row={number}`. If not, correct that cell."
                )

    def _text(self, cells: Sequence[object], column: int, origin: str) -> str:
        cell = cells[column]
        if is_blank(cell):
            raise ValueError(f"{origin}, {self.column_name(column)}: the text is missing.")
        if isinstance(cell, list | tuple | dict | bytes):
            raise ValueError(f"{origin}, {self.column_name(column)}: expected text, but it is {reprlib.repr(cell)}.")
        return str(cell)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from error


@contextmanager
def open_tables(source: Source, reading: ReadOptions, sides: int = 2) -> Iterator[list[Table]]:
    """The tables of a source: one, or one for each file of a folder."""
    if unknown := reading.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"Unknown option {min(unknown)!r}. A table's are {', '.join(ReadOptions.__annotations__)}.")
    with open_grids(source, reading, sides) as grids:
        yield [Table(grid, reading, sides) for grid in grids]


def _filled_width(cells: Sequence[object]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if not is_blank(cell)), default=0)


def _is_total(cells: Sequence[object]) -> bool:
    """合计 with nothing beside it but numbers. Beside a text, such as its answer, it is a text itself."""
    first, *rest = (str(cell).strip() for cell in cells if not is_blank(cell))
    return bool(_TOTAL.fullmatch(first)) and all(re.fullmatch(f"{_COUNT}|=[A-Z]+\\(.*", cell) for cell in rest)
