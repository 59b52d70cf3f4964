"""Reads the formats whose rows are records: JSON, JSON Lines, Parquet, `datasets` and Python's own."""

import json
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ..text_files import LineTooLongError, TextFile
from .grid import Grid, Row
from .labels import parse_label

_BATCH_ROWS = 1024


def read_json(file: TextFile) -> Grid:
    """By content, not by suffix: many a .json file holds JSON Lines."""
    is_json_lines = False
    with suppress(LineTooLongError):  # as a large document on one line is
        lines = list(islice(filter(str.strip, file), 2))
        if not lines:
            return read_records([], file.name)
        is_json_lines = len(lines) == 2 and _is_json(lines[0])
    if is_json_lines:
        return _grid(file.name, lambda: _json_lines(file))
    return read_records(_find_records(_parse(file.read(), file.name), file.name), file.name)


def read_records(records: Iterable, name: str) -> Grid:
    """A grid of mappings, or of sequences."""
    held = list(records)
    return _grid(name, lambda: enumerate(held, 1))


def _json_lines(file: TextFile) -> Iterator[tuple[int, Any]]:
    return ((row, _parse(line, file.name, row)) for row, line in enumerate(file, 1) if line.strip())


def _grid(name: str, numbered: Callable[[], Iterator[tuple[int, Any]]]) -> Grid:
    keys: dict[Any, None] = {}
    kind = None
    for number, record in numbered():
        kind = kind or (Mapping if isinstance(record, Mapping) else list | tuple | str)
        if not isinstance(record, kind):
            raise ValueError(
                f"{name}, row {number}: expected a record like the others, but it is {reprlib.repr(record)}."
            )
        if kind is Mapping:
            keys |= dict.fromkeys(record)

    def rows() -> Iterator[Row]:
        for number, record in numbered():
            yield number, list(map(record.get, keys)) if keys else [record] if isinstance(record, str) else record

    return Grid(name, rows, list(map(str, keys)) or None)


def _find_records(document: Any, name: str) -> list:
    """The rows of a list, of an object with one list of records in it, or of an object of columns."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        raise ValueError(f"{name} holds {reprlib.repr(document)}, not a list of records.")
    values = list(document.values())
    tables = [key for key, value in document.items() if isinstance(value, list) and _has_records(value)]
    if len(tables) > 1:
        raise ValueError(f"{name} holds several lists of records ({', '.join(tables)}). Save each in its own file.")
    if tables:
        return [document["columns"], *document["data"]] if {"columns", "data"} <= set(document) else document[tables[0]]
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if not all(map(str.isdigit, values[0])):
            return values
        rows = dict.fromkeys(row for column in values for row in column)  # as pandas writes by default
        return [{key: column.get(row) for key, column in document.items()} for row in rows]
    return [document]


def _has_records(values: list) -> bool:
    return bool(values) and isinstance(values[0], dict | list)


def _is_json(line: str) -> bool:
    try:
        json.loads(line, strict=False)
    except ValueError, RecursionError:
        return False
    return True


def _parse(text: str, name: str, row: int | None = None) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}" if row is None else f"row {row}"
        raise ValueError(f"{name}, {place}: not valid JSON ({error.msg}, at character {error.colno}).") from error
    except RecursionError as error:
        raise ValueError(f"{name}: the JSON is nested too deeply.") from error


def read_parquet(path: Path, name: str) -> Grid:
    from pyarrow import ArrowException, parquet

    @contextmanager
    def opened() -> Iterator[Any]:
        try:
            with parquet.ParquetFile(path, pre_buffer=False) as file:
                yield file
        except (ArrowException, OSError, UnicodeError) as error:
            raise ValueError(f"{name} is a damaged or incomplete Parquet file: {error}") from error

    def rows() -> Iterator[Row]:
        with opened() as file:
            yield from _numbered(batch.to_pydict() for batch in file.iter_batches(_BATCH_ROWS))

    with opened() as file:
        return Grid(name, rows, file.schema_arrow.names)


def read_dataset(dataset: Any, name: str) -> Grid:
    """A `datasets.Dataset`. Classes are read by name where they have known ones: class 0 may be "similar"."""
    named = {
        column: feature.names
        for column, feature in dataset.features.items()
        if hasattr(feature, "names") and None not in map(parse_label, feature.names)
    }

    def with_names(batch: dict[str, list]) -> dict[str, list]:
        return batch | {c: [dict(enumerate(names)).get(i) for i in batch[c]] for c, names in named.items()}

    return Grid(
        name, lambda: _numbered(map(with_names, dataset.with_format(None).iter(_BATCH_ROWS))), dataset.column_names
    )


def _numbered(batches: Iterable[dict[str, list]]) -> Iterator[Row]:
    return enumerate((cells for batch in batches for cells in zip(*batch.values(), strict=True)), 1)
