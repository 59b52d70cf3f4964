"""From any source to a `datasets.Dataset`."""

import os
import reprlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from .grid import ReadOptions, is_blank
from .labels import parse_label, to_degrees
from .sources import Source
from .table import Record, Table, open_tables

if TYPE_CHECKING:
    from datasets import Dataset


def read_pairs(source: Source, *, labelled: bool | None = None, **reading: Unpack[ReadOptions]) -> "Dataset":
    """Pairs of texts, in the columns `text`, `text_pair`, `origin` (the file and row) and `label`, from 0 to 1.

    Args:
        source: A file, a folder of text files, "-" for standard input, a Hub data set as `user/name[:config][:split]`,
            a Dataset, a DataFrame, or rows as dicts or tuples.
        labelled: True requires labels and False ignores them. By default they are read if there are any.
        reading: The fields of `ReadOptions`, such as `text_column="原句"`.
    """
    columns: dict[str, list] = {"text": [], "text_pair": [], "origin": []}
    labels = []
    with open_tables(source, reading) as tables:
        label_columns = [None if labelled is False else table.find_label_column() for table in tables]
        for table, label_column in zip(tables, label_columns, strict=True):
            if label_column is None and (labelled or set(label_columns) != {None}):
                raise ValueError(f"{table.name} has no column of labels. Add one, or name it with `label_column`.")
            # Messages about a Dataset from this function go on naming the file that it came from.
            was_read = hasattr(source, "features") and table.names[:3] == list(columns)
            for record in table:
                values = (*record.texts, record.cells[2] if was_read else record.origin)
                for column, value in zip(columns.values(), values, strict=True):
                    column.append(value)
                if label_column is not None:
                    labels.append(_label(table, record, label_column))
    if labels:
        columns["label"] = to_degrees(labels, columns["origin"], reading.get("top_grade"))
    return _dataset(columns, public_name(source, tables[0].name))


def read_texts(source: Source, **reading: Unpack[ReadOptions]) -> "Dataset":
    """Single texts, in the columns `text` and `origin`: a table's column, a text file's lines or a folder's files."""
    with open_tables(source, reading, sides=1) as (table,):
        records = list(table)
    is_folder = table.names == ["file", "text"]
    origins = [str(Path(table.name, str(r.cells[0]))) if is_folder else r.origin for r in records]
    return _dataset(
        {"text": [record.texts[0] for record in records], "origin": origins}, public_name(source, table.name)
    )


def _label(table: Table, record: Record, column: int) -> float:
    cell = record.cells[column]
    if (label := parse_label(cell)) is None:
        found = "missing" if is_blank(cell) else reprlib.repr(cell)
        raise ValueError(
            f"{record.origin}, {table.column_name(column)}: the label is {found}. "
            "Use 0 and 1, true and false, 是 and 否, 相似 and 不相似, or grades."
        )
    return label


def pairs_dataset(rows: Sequence[tuple[str, str, float, str]], name: str) -> "Dataset":
    """What `read_pairs` gives, from rows of two texts, a label and an origin."""
    texts, text_pairs, labels, origins = map(list, zip(*rows, strict=True))
    return _dataset({"text": texts, "text_pair": text_pairs, "origin": origins, "label": labels}, name)


def public_name(source: Source, name: str) -> str:
    """The name goes into model cards, so it has none of the folders above the file."""
    return Path(source).resolve().name if isinstance(source, str | os.PathLike) and Path(source).exists() else name


def _dataset(columns: dict[str, list], name: str) -> "Dataset":
    from datasets import Dataset, DatasetInfo

    try:
        return Dataset.from_dict(columns, info=DatasetInfo(dataset_name=name))
    except UnicodeEncodeError as error:
        row = next(cells.index(error.object) for cells in columns.values() if error.object in cells)
        raise ValueError(
            f"{columns['origin'][row]}: the text has a lone surrogate, which is half a character."
        ) from error
