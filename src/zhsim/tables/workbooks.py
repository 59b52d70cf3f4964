"""Reads a sheet of an xlsx, xls or ods workbook."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

from .grid import Grid, Row, is_blank


def read_workbook(path: Path, name: str, sheet_name: str | None, sides: int) -> Grid:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            if sheet_name is not None and sheet_name not in names:
                raise ValueError(f"{name} has no sheet {sheet_name!r}. Its sheets are {', '.join(names)}.")
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            loaded = [_load(book, one) for one in ([sheet_name] if sheet_name else visible)]
    except CalamineError as error:
        raise ValueError(f"{name} is not a workbook that can be read ({error}). Save it again as xlsx.") from error
    # A sheet of notes has one column, and so no pairs.
    sheets = [pair for pair in loaded if pair[0].width >= sides] or [pair for pair in loaded if pair[0].height]
    if len(sheets) > 1:
        listed = ", ".join(sheet.name for sheet, _ in sheets)
        raise ValueError(f"{name} has several sheets ({listed}). Choose one with --sheet.")
    return Grid(name, lambda: (row for sheet, merged in sheets for row in _rows(sheet, merged)))


def _load(book: Any, name: str) -> tuple[Any, list]:
    """The sheet, and its ranges of merged cells."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in ods
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _rows(sheet: Any, merged: list) -> Iterator[Row]:
    """A cell that is merged down a column, as an FAQ's answer often is, stands in each of its rows."""
    bottoms = {(top, left): bottom for (top, left), (bottom, right) in merged if left == right}
    carried: dict[int, tuple[int, Any]] = {}  # by column: the last row, and the value
    is_below_header = False
    for row, cells in enumerate(sheet.iter_rows()):
        # A workbook has no whole numbers: 7 is stored as 7.0.
        cells = [int(c) if isinstance(c, float) and c.is_integer() and abs(c) < 1e15 else c for c in cells]
        filled = sum(not is_blank(cell) for cell in cells) if bottoms else 0
        for column, cell in enumerate(cells if filled else []):
            if is_below_header and (bottom := bottoms.get((row, sheet.start[1] + column))):
                carried[column] = bottom, cell
            elif column in carried and row <= carried[column][0]:
                cells[column] = carried[column][1]
        is_below_header |= filled > 1  # a header two rows high must not become a text
        yield row + 1, cells
