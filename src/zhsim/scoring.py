"""Scores a table of pairs, in flat memory, and picks up where a killed run stopped."""

import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Unpack

from filelock import Timeout
from tqdm.auto import tqdm

from . import runtime
from .io.digests import digest
from .io.outputs import lock_at, not_ours
from .io.tables.grid import ReadOptions
from .io.tables.results import own_columns, schema_for, write_extended
from .io.tables.sources import Source
from .io.tables.table import Record, Table, open_tables
from .io.tables.writers import OutputSchema

logger = logging.getLogger(__name__)

Result = tuple[float, str]

_COLUMNS = [("score", float), ("label", str)]
_JOURNAL_HEADING = re.compile(rb"zhsim score \w+ \w+\n")
_JOURNAL_LINE = re.compile(rb"[\d.e-]+ (similar|different)\n")


def score(
    pairs: Source,
    output: str | os.PathLike | None = None,
    model: runtime.ModelSource = None,
    *,
    ray: str | None = None,
    **reading: Unpack[ReadOptions],
) -> int:
    """Write the rows of `pairs`, in order, each with a score and a label. Returns the count of rows.

    Args:
        pairs: Any source that `read_pairs` takes.
        output: A .csv, .tsv, .xlsx, .jsonl, .json or .parquet file. With none, JSON Lines go to standard output.
        model: A checkpoint folder, a Hub repository or a pipeline. None is the default model.
        ray: The address of a Ray cluster to do the work.
        reading: The fields of `ReadOptions`.
    """
    path = None if output is None else Path(output)
    schema, target = schema_for(path, len(_COLUMNS), pairs), path or sys.stdout
    with open_tables(pairs, reading) as tables, ExitStack() as stack:
        if other := next((table for table in tables if table.names != tables[0].names), None):
            raise ValueError(f"{other.name} has other columns than {tables[0].name}. Score them one at a time.")
        texts_digest = digest(_checked_texts(tables, schema))  # before torch is imported
        pipe = runtime.as_pipeline(model)
        runtime.check_pairs(pipe, ((record.origin, record.texts) for record in _records(tables)))
        stack.enter_context(runtime.keeping_stdout_clean(ray))

        def results(done: int) -> Iterator[Result]:
            stream = runtime.on_cluster(pipe, ray)(record.texts for record in islice(_records(tables), done, None))
            for result in tqdm(stream, "Scoring", schema.rows, initial=done, unit=" pairs", mininterval=1, smoothing=0):
                yield result["score"], result["label"]

        def write(scored: Iterable[Result]) -> None:
            rows = zip((record.cells for record in _records(tables)), scored, strict=True)
            write_extended(target, own_columns(tables[0], schema), schema, _COLUMNS, rows)

        if path is None:
            write(results(0))
            return schema.rows
        with _Journal(path, f"{texts_digest} {runtime.scoring_digest(pipe)}") as journal:
            if journal.rows:
                logger.info("Resuming after %s rows.", f"{journal.rows:,}")
            journal.extend(results(journal.rows))
            write(journal)
    return schema.rows


def _records(tables: list[Table]) -> Iterator[Record]:
    return chain.from_iterable(tables)


def _checked_texts(tables: list[Table], schema: OutputSchema) -> Iterator[str]:
    for record in _records(tables):
        schema.add(record.cells, record.origin)
        yield ascii(record.texts)


class _Journal:
    """The results so far, in `OUTPUT.partial`, under a line that says which texts and model they are for."""

    def __init__(self, output: Path, digests: str) -> None:
        self._path = output.with_name(f"{output.name}.partial")
        if self._path.exists() and self._path.stat().st_size:
            with self._path.open("rb") as earlier:
                if not _JOURNAL_HEADING.fullmatch(earlier.readline(1024)):
                    raise not_ours(self._path)
        self._lock = lock_at(Path(f"{self._path}.lock"))
        self._heading = f"zhsim score {digests}\n".encode()
        self.rows = 0

    def __enter__(self) -> _Journal:
        try:
            self._lock.acquire(timeout=0)
        except Timeout as error:
            raise OSError(f"Another zhsim is writing {self._path.with_suffix('')}.") from error
        self._file = self._path.open("ab+", buffering=0)
        with self._path.open("rb") as earlier:
            end = len(self._heading) if earlier.readline() == self._heading else 0
            while end and _JOURNAL_LINE.fullmatch(line := earlier.readline()):  # a kill can tear the last line
                self.rows, end = self.rows + 1, end + len(line)
        self._file.truncate(end)
        if not end:
            self._file.write(self._heading)
        return self

    def extend(self, results: Iterable[Result]) -> None:
        for score, label in results:
            self._file.write(f"{score!r} {label}\n".encode())

    def __iter__(self) -> Iterator[Result]:
        with self._path.open(encoding="ascii") as file:
            for score, label in map(str.split, islice(file, 1, None)):
                yield float(score), label

    def __exit__(self, error_type: type | None, *_: object) -> None:
        self._file.close()
        if error_type is None:
            self._path.unlink()
        self._lock.release()
        Path(self._lock.lock_file).unlink(missing_ok=True)
