"""Reads a sheet of an xlsx, xls or ods workbook."""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum
from xlsxwriter.utility import xl_rowcol_to_cell

from .grid import FormattedNumber, Grid, Row, is_blank, sheet_grid
from .sheet_formats import filled_cells

_MAX_CELLS = 20_000_000
_MAX_EMPTY_CELLS, _EMPTY_CELLS_PER_FILLED = 2_000_000, 64  # in the rectangle around a sheet's cells


@dataclass
class _Layout:
    """A sheet's count of filled cells, the first that lies lowest and farthest right, and what cells show, by row."""

    cells: int = 0
    lowest: tuple[int, int] = (0, 0)
    rightmost: tuple[int, int] = (0, 0)
    shown: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))


def read_workbook(path: Path, name: str, sheet_name: str | None, sides: int) -> Grid:
    content = path.read_bytes()
    try:
        layouts = _read_layouts(content, sheet_name)
    except Exception as error:  # of the zip, the XML or xlrd, which fails in many ways on a damaged file
        raise _unreadable(name, error) from error
    for sheet, layout in layouts.items():
        _check_size(layout, f"{name}, sheet {sheet}")
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            names = book.sheet_names
            if sheet_name is not None and sheet_name not in names:
                raise ValueError(f"{name} has no sheet {sheet_name!r}. Its sheets are {', '.join(names)}.")
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            loaded = [_load(book, one) for one in ([sheet_name] if sheet_name else visible)]
    except CalamineError as error:
        raise _unreadable(name, error) from error
    # A sheet of notes has one column, and so no pairs.
    sheets = [pair for pair in loaded if pair[0].width >= sides] or [pair for pair in loaded if pair[0].height]
    if len(sheets) > 1:
        listed = ", ".join(sheet.name for sheet, _ in sheets)
        raise ValueError(f"{name} has several sheets ({listed}). Choose one with `sheet`.")
    if not sheets:
        return Grid(name, lambda: iter(()))
    [(chosen, merged)] = sheets
    return sheet_grid(name, lambda: _rows(chosen, merged, layouts[chosen.name]), _first_column(chosen))


def _unreadable(name: str, error: Exception) -> ValueError:
    return ValueError(f"{name} is not a workbook that can be read ({error}). Save it again as xlsx, with no password.")


def _read_layouts(content: bytes, sheet_name: str | None) -> dict[str, _Layout]:
    layouts: dict[str, _Layout] = defaultdict(_Layout)
    for sheet, row, column, shown in filled_cells(content, sheet_name):
        layout = layouts[sheet]
        layout.cells += 1
        if layout.cells > _MAX_CELLS:
            break
        if row > layout.lowest[0]:
            layout.lowest = row, column
        if column > layout.rightmost[1]:
            layout.rightmost = row, column
        if shown is not None and not (isinstance(shown, FormattedNumber) and shown == str(_whole(shown.value))):
            layout.shown[row][column] = shown
    return layouts


def _check_size(layout: _Layout, name: str) -> None:
    if layout.cells > _MAX_CELLS:
        raise ValueError(f"{name} is over the limit of {_MAX_CELLS:,} cells. Save it as CSV.")
    empty = (layout.lowest[0] + 1) * (layout.rightmost[1] + 1) - layout.cells
    if empty > (limit := _MAX_EMPTY_CELLS + _EMPTY_CELLS_PER_FILLED * layout.cells):
        far = " and ".join(dict.fromkeys(xl_rowcol_to_cell(*cell) for cell in (layout.lowest, layout.rightmost)))
        raise ValueError(
            f"{name} reaches as far as {far}, across more than the limit of {limit:,} empty cells. Delete the cells "
            "that lie far from the table."
        )


def _load(book: CalamineWorkbook, name: str) -> tuple[CalamineSheet, list]:
    """The sheet, and its ranges of merged cells."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in ods
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _first_column(sheet: CalamineSheet) -> int:
    return sheet.start[1] if sheet.start else 0


def _whole(cell: object) -> object:
    """A workbook has no whole numbers: 7 is stored as 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _rows(sheet: CalamineSheet, merged: list, layout: _Layout) -> Iterator[Row]:
    """A cell that is merged down a column, as an FAQ's answer often is, stands in each of its rows."""
    bottoms = {(top, left): bottom for (top, left), (bottom, right) in merged if left == right}
    carried: dict[int, tuple[int, object]] = {}  # by column: the last row, and the value
    is_below_header, first = False, _first_column(sheet)
    for row, values in enumerate(sheet.iter_rows()):
        cells = list(map(_whole, values))
        for column, shown in layout.shown.get(row, {}).items():
            if 0 <= column - first < len(cells):
                cells[column - first] = shown
        filled = sum(not is_blank(cell) for cell in cells) if bottoms else 0
        for column, cell in enumerate(cells if filled else []):
            if is_below_header and (bottom := bottoms.get((row, first + column))):
                carried[column] = bottom, cell
            elif column in carried and row <= carried[column][0]:
                cells[column] = carried[column][1]
        is_below_header |= filled > 1  # a header two rows high must not become a text
        yield row + 1, cells
