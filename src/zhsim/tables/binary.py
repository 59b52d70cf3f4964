"""Reads Parquet files and `datasets` data sets."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .grid import Grid, Row
from .labels import parse_label

_BATCH_ROWS = 1024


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
