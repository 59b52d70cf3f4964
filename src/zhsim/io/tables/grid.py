"""What every format is read into, and the options that say how."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypedDict

logger = logging.getLogger(__name__)

Row = tuple[int, Sequence[object]]  # its number as a spreadsheet shows it, and its cells

PICTURE = "=DISPIMG("  # how WPS saves a picture in a cell
_PICTURES = (PICTURE, "=_xlfn.DISPIMG(")


class FormattedNumber(str):
    """A workbook's number as it is shown, such as 0.6%. Labels and xlsx outputs go by its `value` and format `code`."""

    value: float
    code: str

    def __new__(cls, shown: str, value: float = math.nan, code: str = "") -> Self:
        number = super().__new__(cls, shown)
        number.value, number.code = value, code
        return number


class ReadOptions(TypedDict, total=False):
    """How to read a table, where that cannot be told from its content.

    Args:
        text_column: The first text's column: its name, or its number from 1.
        pair_column: The second text's column.
        label_column: The label's column.
        top_grade: The grade of two texts that mean the same. By default, the highest in the table.
        header_row: The header's row number, or 0 when there is no header.
        sheet: A workbook's sheet, by name.
        delimiter: The character between cells, or "tab".
        quotes: Whether quotation marks enclose cells, as in CSV, or are ordinary characters.
        encoding: A Python codec, such as "shift_jis".
    """

    text_column: str | int | None
    pair_column: str | int | None
    label_column: str | int | None
    top_grade: float | None
    header_row: int | None
    sheet: str | None
    delimiter: str | None
    quotes: bool | None
    encoding: str | None


@dataclass(frozen=True)
class Grid:
    """Rows that can be read more than once. `columns` is None where the names, if there are any, are in a row.

    `is_sheet` is true of a workbook's sheet or a CSV file, which people lay out by hand.
    """

    name: str
    rows: Callable[[], Iterator[Row]]
    columns: list[str] | None = None
    is_sheet: bool = False


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def sheet_grid(name: str, read_rows: Callable[[], Iterator[Row]], first_column: int = 0) -> Grid:
    """A cell that holds a picture is blank, and is named once."""
    from xlsxwriter.utility import xl_rowcol_to_cell

    named: set[str] = set()

    def rows() -> Iterator[Row]:
        for number, cells in read_rows():
            for column, cell in enumerate(cells):
                if isinstance(cell, str) and cell.startswith(_PICTURES):
                    cells = [*cells[:column], "", *cells[column + 1 :]]
                    if (place := xl_rowcol_to_cell(number - 1, first_column + column)) not in named:
                        named.add(place)
                        message = "Warning: %s, row %d: cell %s holds a picture, and is read as blank."
                        logger.warning(message, name, number, place)
            yield number, cells

    return Grid(name, rows, is_sheet=True)
