"""Writes rows in the format that a file's suffix names."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import batched, chain, count, islice
from pathlib import Path
from typing import Any, NamedTuple

from .grid import FormattedNumber, is_blank

Rows = Iterable[Sequence[Any]]

_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CELL_CHARACTERS = 1_048_575, 16_384, 32_767
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"\s*[+-]?\d+(\.\d+)?([eE][+-]?\d+)?\s*")
_BATCH_ROWS = 8192


class Sheet(NamedTuple):
    """A further table, which only a workbook has room for."""

    name: str
    columns: Mapping[str, type]
    rows: Rows


@dataclass
class OutputSchema:
    """What a first pass over the rows learns, so that a table which cannot be written is refused before any work."""

    suffix: str
    added_columns: int = 0
    rows: int = 0
    _row_types: set[tuple[type | None, ...]] = field(default_factory=set)

    def add(self, cells: Sequence[Any], origin: str) -> None:
        self.rows += 1
        self._row_types.add(tuple(map(_kind, cells)))
        if self.suffix == ".xlsx" and self.rows > _XLSX_ROWS:
            raise ValueError(f"An xlsx sheet holds {_XLSX_ROWS:,} rows, and there are more. Write .csv or .parquet.")
        self.check_width(len(cells) + self.added_columns)
        self.check_cells(cells, origin)

    def check_width(self, columns: int) -> None:
        if self.suffix == ".xlsx" and columns > _XLSX_COLUMNS:
            raise ValueError(
                f"An xlsx sheet holds {_XLSX_COLUMNS:,} columns, and there are {columns:,}. Write .csv or .parquet."
            )

    def check_cells(self, cells: Sequence[Any], origin: str) -> None:
        if self.suffix == ".xlsx" and any(len(_as_text(cell)) > _XLSX_CELL_CHARACTERS for cell in cells):
            raise ValueError(
                f"{origin}: an xlsx cell holds {_XLSX_CELL_CHARACTERS:,} characters. Write .jsonl instead."
            )

    def types(self, column: int) -> set[type]:
        """The types of a column's cells that are not blank."""
        return {kind for kinds in self._row_types if (kind := kinds[column])}


def check_suffix(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in _WRITERS:
        raise ValueError(f"{path}: the output's name must end in one of {', '.join(_WRITERS)}.")
    return suffix


def write_table(path: Path, columns: dict[str, set[type]], rows: Rows, sheets: Iterable[Sheet] = ()) -> None:
    """Write `rows` under `columns`, which gives the types of each column's cells."""
    if (suffix := check_suffix(path)) == ".xlsx":
        _write_xlsx(path, columns, rows, sheets)
    else:
        _WRITERS[suffix](path, columns, rows)


def json_lines(names: Iterable[str], rows: Rows) -> Iterator[str]:
    for cells in rows:
        record = {name: None if _is_not_finite(cell) else cell for name, cell in zip(names, cells, strict=True)}
        yield json.dumps(record, ensure_ascii=False, default=str)


def _write_json_lines(path: Path, columns: dict[str, set[type]], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(f"{line}\n" for line in json_lines(columns, rows))


def _write_json(path: Path, columns: dict[str, set[type]], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write("[")
        file.writelines(f"{',' if row else ''}\n{line}" for row, line in enumerate(json_lines(columns, rows)))
        file.write("\n]\n")


def _write_delimited(path: Path, columns: dict[str, set[type]], rows: Rows) -> None:
    # Without the byte order mark, Excel reads UTF-8 as the system's code page.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter="," if path.suffix.lower() == ".csv" else "\t")
        writer.writerow(map(_as_inert_text, columns))
        writer.writerows(map(_as_inert_text, cells) for cells in rows)


def _write_xlsx(path: Path, columns: dict[str, set[type]], rows: Rows, sheets: Iterable[Sheet] = ()) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(path, {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True})
    number_format = cache(lambda code: book.add_format({"num_format": code}))

    def add_sheet(title: str | None, header: dict[str, set[type]], body: Rows) -> None:
        sheet = book.add_worksheet(title)
        sheet.freeze_panes(1, 0)
        for column, (name, types) in enumerate(header.items()):
            sheet.set_column(column, column, 30 if str in types else 12)
            sheet.write_string(0, column, name, book.add_format({"bold": True}))
        for row, cells in enumerate(body, 1):
            for column, cell in enumerate(cells):
                if isinstance(cell, FormattedNumber) and cell.code:
                    sheet.write_number(row, column, cell.value, number_format(cell.code))
                elif isinstance(cell, int | float) and abs(cell) < 1e15:  # Excel's 15 digits are too few for a long id
                    sheet.write(row, column, cell)
                elif text := _as_text(cell):
                    sheet.write_string(row, column, text)

    add_sheet(None, columns, rows)
    for name, kinds, body in sheets:
        rest, titles = iter(body), chain([name], (f"{name} {number}" for number in count(2)))
        for first in rest:  # a full sheet goes on in another, and an empty one is left out
            part = chain([first], islice(rest, _XLSX_ROWS - 1))
            add_sheet(next(titles), {column: {kind} for column, kind in kinds.items()}, part)
    try:
        book.close()
    except FileCreateError as error:
        raise OSError(f"Cannot write {path.name}: {error}") from error


def _write_parquet(path: Path, columns: dict[str, set[type]], rows: Rows) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    numeric = [({bool}, pa.bool_()), ({int}, pa.int64()), ({float}, pa.float64()), ({int, float}, pa.float64())]
    schema = pa.schema(
        {name: next((t for k, t in numeric if k == kinds), pa.string()) for name, kinds in columns.items()}
    )

    def as_array(cells: Sequence[Any], kind: Any) -> Any:
        if kind == pa.string():
            return pa.array([None if cell is None else _as_text(cell) for cell in cells], kind)
        return pa.array([None if is_blank(cell) else cell for cell in cells], kind)

    with parquet.ParquetWriter(path, schema) as writer:
        for batch in batched(rows, _BATCH_ROWS, strict=False):
            arrays = map(as_array, zip(*batch, strict=True), schema.types, strict=True)
            writer.write_batch(pa.record_batch(list(arrays), schema))


def _kind(cell: Any) -> type | None:
    if is_blank(cell):
        return None
    if isinstance(cell, str):
        return str
    return str if isinstance(cell, int) and abs(cell) >= 2**63 else type(cell)  # too long for Parquet's integers


def _as_text(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return cell if isinstance(cell, str) else "" if is_blank(cell) else str(cell)


def _as_inert_text(cell: Any) -> str:
    """A spreadsheet runs a CSV cell that starts like a formula, unless an apostrophe comes first."""
    text = _as_text(cell)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _is_not_finite(cell: Any) -> bool:
    return isinstance(cell, float) and not math.isfinite(cell)


_WRITERS: dict[str, Callable[[Path, dict[str, set[type]], Rows], None]] = {
    ".csv": _write_delimited,
    ".tsv": _write_delimited,
    ".xlsx": _write_xlsx,
    ".jsonl": _write_json_lines,
    ".json": _write_json,
    ".parquet": _write_parquet,
}
