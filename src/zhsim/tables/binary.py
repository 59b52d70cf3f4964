"""Reads workbooks, Parquet files and `datasets` data sets."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .grid import Grid, Row
from .labels import parse_label

_BATCH_ROWS = 1024


def read_workbook(path: Path, name: str, sheet_name: str | None, sides: int) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            if sheet_name is not None and sheet_name not in names:
                raise ValueError(f"{name} has no sheet {sheet_name!r}. Its sheets are {', '.join(names)}.")
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            loaded = [
                book.get_sheet_by_name(n, load_merged_cells=False) for n in ([sheet_name] if sheet_name else visible)
            ]
            # A sheet of notes has one column, and so no pairs.
            sheets = [s for s in loaded if s.width >= sides] or [s for s in loaded if s.height]
    except CalamineError as error:
        raise ValueError(f"{name} is not a workbook that can be read ({error}). Save it again as xlsx.") from error
    if len(sheets) > 1:
        raise ValueError(f"{name} has several sheets ({', '.join(s.name for s in sheets)}). Choose one with --sheet.")

    def rows() -> Iterator[Row]:
        for sheet in sheets:
            for number, cells in enumerate(sheet.iter_rows(), 1):
                # A workbook has no whole numbers: 7 is stored as 7.0.
                yield (
                    number,
                    [int(c) if isinstance(c, float) and c.is_integer() and abs(c) < 1e15 else c for c in cells],
                )

    return Grid(name, rows)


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
