"""What every format is read into, and the options that say how."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

Row = tuple[int, Sequence[Any]]  # its number as a spreadsheet shows it, and its cells


@dataclass(frozen=True)
class Reading:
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
        encoding: A Python codec, such as "big5".
    """

    text_column: str | int | None = None
    pair_column: str | int | None = None
    label_column: str | int | None = None
    top_grade: float | None = None
    header_row: int | None = None
    sheet: str | None = None
    delimiter: str | None = None
    quotes: bool | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Grid:
    """Rows that can be read more than once. `columns` is None where the names, if there are any, are in a row."""

    name: str
    rows: Callable[[], Iterator[Row]]
    columns: list[str] | None = None


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))
