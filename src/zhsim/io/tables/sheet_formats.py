"""What calamine does not give of a sheet: its numbers as they are shown, and where its cells lie before it is loaded.

calamine allocates the whole rectangle around a sheet's cells, so that has to be measured first.
"""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from string import ascii_uppercase, digits
from typing import IO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import xlrd
from xlsxwriter.utility import xl_cell_to_rowcol

from .grid import PICTURE, FormattedNumber
from .number_formats import BUILT_IN_FORMATS, format_number, is_date_format

# A filled cell's sheet, its row and column from 0, and what it shows if that is not its value.
Cell = tuple[str, int, int, str | None]

_MAX_XML_BYTES = 2**30
_DAYS_TO_1904 = 1462
_SHOWN_TYPES = ("float", "percentage", "currency", "date", "time")


def filled_cells(content: bytes, sheet: str | None) -> Iterator[Cell]:
    """Of each sheet that calamine will load: in xlsx the one that is named or the visible ones, and otherwise all."""
    if not content.startswith(b"PK"):
        return _xls_cells(content)
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(entry.file_size for entry in archive.infolist() if entry.filename.endswith(".xml")) > _MAX_XML_BYTES:
        raise ValueError(f"it unpacks to more than the limit of {_MAX_XML_BYTES // 2**30} GiB")
    return _ods_cells(archive) if "content.xml" in archive.namelist() else _xlsx_cells(archive, sheet)


def _xlsx_cells(archive: zipfile.ZipFile, wanted: str | None) -> Iterator[Cell]:
    names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

    def parse(name: str) -> Element:
        return ElementTree.fromstring(archive.read(names[name]))

    book, links = parse("xl/workbook.xml"), parse("xl/_rels/workbook.xml.rels")
    files = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")).lstrip("/").lower() for link in links}
    codes = _codes_by_style(parse("xl/styles.xml")) if "xl/styles.xml" in names else {}
    counts_from_1904 = any(node.get("date1904") in ("1", "true") for node in book.iterfind("{*}workbookPr"))

    def shown(cell: Element) -> str | None:
        if cell.get("vm") and cell.get("t") == "e":  # Excel's own picture in a cell
            return PICTURE
        code = codes.get(cell.get("s", "0")) if cell.get("t", "n") == "n" else None
        return _show(float(value), code, counts_from_1904) if code and (value := cell.findtext("{*}v")) else None

    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        if (name := sheet.attrib["name"]) == wanted or (wanted is None and sheet.get("state", "visible") == "visible"):
            with archive.open(names[files[_attribute(sheet, "id")]]) as file:
                yield from ((name, row, column, shown(cell)) for row, column, cell in _xlsx_places(file))


def _xlsx_places(file: IO[bytes]) -> Iterator[tuple[int, int, Element]]:
    row = -1
    for _, node in ElementTree.iterparse(file):
        if node.tag.endswith("}row"):
            first = node[0].get("r", "").lstrip(ascii_uppercase) if len(node) else ""
            row, column = int(first or node.get("r") or row + 2) - 1, -1
            for cell in node:
                column = _column_number(place.rstrip(digits)) if (place := cell.get("r")) else column + 1
                if len(cell):
                    yield row, column, cell
            node.clear()


@lru_cache(maxsize=2**14)
def _column_number(letters: str) -> int:
    return xl_cell_to_rowcol(f"{letters}1")[1]


def _codes_by_style(styles: Element) -> dict[str, str | None]:
    own = {int(node.attrib["numFmtId"]): node.get("formatCode") for node in styles.iterfind("{*}numFmts/{*}numFmt")}
    numbers = (int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(style): own.get(number) or BUILT_IN_FORMATS.get(number) for style, number in enumerate(numbers)}


def _xls_cells(content: bytes) -> Iterator[Cell]:
    # Some exporters write a container that xlrd calls corrupt and Excel opens.
    options = {"formatting_info": True, "ragged_rows": True, "ignore_workbook_corruption": True}
    book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), **options)
    for sheet in book:
        for row, cells in enumerate(sheet):
            for column, cell in enumerate(cells):
                if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                    key = book.xf_list[cell.xf_index].format_key
                    code = BUILT_IN_FORMATS.get(key) or book.format_map[key].format_str or "General"
                    yield sheet.name, row, column, _show(cell.value, code, bool(book.datemode))
                elif cell.value != "":
                    yield sheet.name, row, column, None


def _ods_cells(archive: zipfile.ZipFile) -> Iterator[Cell]:
    """It stores each cell's text as it is shown."""
    sheet, row = "", 0
    with archive.open("content.xml") as file:
        for event, node in ElementTree.iterparse(file, ("start", "end")):
            if event == "start" and node.tag.endswith("}table"):
                sheet, row = _attribute(node, "name") or "", 0
            elif event == "end" and node.tag.endswith("}table-row"):
                rows = range(row, row := row + int(_attribute(node, "number-rows-repeated") or 1))
                if filled := list(_ods_row(node)):
                    yield from ((sheet, number, column, shown) for number in rows for column, shown in filled)
                node.clear()


def _ods_row(row: Element) -> Iterator[tuple[int, str | None]]:
    column = 0
    for cell in row:
        columns = range(column, column := column + int(_attribute(cell, "number-columns-repeated") or 1))
        if kind := _attribute(cell, "value-type"):
            shown = "".join(text for line in cell.iterfind("{*}p") for text in line.itertext()).strip()
            if (value := _attribute(cell, "value")) is not None:
                shown = FormattedNumber(shown, float(value))
            yield from ((index, shown if kind in _SHOWN_TYPES and shown else None) for index in columns)


def _show(number: float, code: str, counts_from_1904: bool) -> str | None:
    if code.lower() not in ("general", "@"):
        with suppress(ArithmeticError):  # a spreadsheet shows #### for it
            number += _DAYS_TO_1904 if counts_from_1904 and is_date_format(code) and "[h" not in code else 0
            return FormattedNumber(format_number(number, code), number, code)
    return None


def _attribute(node: Element, name: str) -> str | None:
    """In any namespace."""
    return next((value for key, value in node.items() if key.endswith(f"}}{name}")), None)
