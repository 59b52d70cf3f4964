"""Writes a table's own rows again, with new columns after them."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from ..outputs import atomic_file, check_output
from .table import Table
from .writers import OutputSchema, Rows, Sheet, check_suffix, json_lines, write_table

STANDARD_OUTPUT = "-"


def destination(output: str | os.PathLike | None) -> Path | TextIO | None:
    return None if output is None else sys.stdout if output == STANDARD_OUTPUT else Path(output)


def schema_for(output: Path | TextIO | None, added_columns: int, *sources: object) -> OutputSchema:
    """Refuse an output that cannot be written, and start the schema that its format needs."""
    if not isinstance(output, Path):
        return OutputSchema(".jsonl")
    suffix = check_suffix(output)
    check_output(output, *sources)
    return OutputSchema(suffix, added_columns)


def own_columns(table: Table, schema: OutputSchema) -> dict[str, int]:
    """Each column's place, under a name that no other has."""
    sides = dict(zip(table.text_columns, ("text", "text_pair"), strict=False))
    columns: dict[str, int] = {}
    for column, given in enumerate(table.names):
        # A column with no name and no content comes from a separator at the end of each line.
        if given or schema.types(column):
            name = given or sides.get(column) or table.column_name(column)
            while name in columns:
                name += f" ({column + 1})"
            columns[name] = column
    return columns


def write_extended(
    output: Path | TextIO,
    own: dict[str, int],
    schema: OutputSchema,
    added: Iterable[tuple[str, type]],
    rows: Iterable[tuple[Sequence[Any], Sequence[Any]]],
    sheets: Iterable[Sheet] = (),
) -> None:
    """Write each row's own cells and then its added ones."""
    columns = {name: schema.types(column) for name, column in own.items()}
    taken = {name.casefold() for name in own}
    for name, kind in added:
        while name.casefold() in taken:  # the input's own `label` keeps its name
            name = f"predicted_{name}"
        columns[name] = {kind}
        taken.add(name.casefold())
    schema.check_width(len(columns))
    schema.check_cells(list(columns), "The header")
    joined = ([*(cells[column] for column in own.values()), *new] for cells, new in rows)
    write_rows(output, columns, joined, sheets)


def write_rows(output: Path | TextIO, columns: dict[str, set[type]], rows: Rows, sheets: Iterable[Sheet] = ()) -> None:
    """A file is written atomically, and a stream gets JSON Lines."""
    if not isinstance(output, Path):
        output.writelines(f"{line}\n" for line in json_lines(columns, rows))
        return
    with atomic_file(output) as staged:
        write_table(staged, columns, rows, sheets)
