"""A bank of texts on disk: to build, to update, to search, and to answer a whole table from."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace as changed
from itertools import count
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from ..configuration.configuration_base import check_threshold
from ..io.tables.grid import ReadOptions
from ..io.tables.results import destination, schema_for, write_extended
from ..io.tables.sources import Source
from ..modeling.normalization import comparable
from ..runtime.loading import ModelSource, or_default
from . import migration, model_records, storage
from .bank import Bank
from .matcher import Matcher
from .model_records import OtherModelError
from .searching import CANDIDATES, Hit, search_shards
from .shard import as_batches, check_can_hold
from .storage import LiveShard, Snapshot

logger = logging.getLogger(__name__)

type IndexSource = str | os.PathLike | Index
_MATCH_COLUMNS = [("score", float), ("match_row", int), ("match", str)]


def index(
    texts: Source,
    output: str | os.PathLike,
    model: ModelSource = None,
    reranker: ModelSource | Literal[False] = None,
    *,
    replace: bool = False,
    ray: str | None = None,
    **reading: Unpack[ReadOptions],
) -> Index:
    """Build an index of a table's texts. Each row keeps its other columns.

    Args:
        texts: Any source that `read_texts` takes.
        output: A new or empty folder.
        model: The HierBert that finds candidates, or "default". None is the replaced index's, or else the default.
        reranker: A trained ERAMM that confirms them, or False for none. None is the replaced index's, if it has one.
        replace: `output` may be an index, which this one then replaces in one step.
        ray: The address of a Ray cluster to encode the texts.
        reading: The fields of `ReadOptions`.
    """
    folder = Path(output)
    kept = storage.check_free(folder, replace)
    bank = Bank.read(texts, reading)
    check_can_hold(len(bank.records))
    model = model_records.locate(kept, "model", folder) if model is None else or_default(model)
    reranker = model_records.locate(kept, "reranker", folder) if reranker is None else reranker or None
    matcher = Matcher(model, reranker)
    bank.check(matcher.pipes)
    given = zip(("model", "reranker"), matcher.pipes, (model, reranker), strict=False)
    models = {role: model_records.describe(pipe, name, folder) for role, pipe, name in given}
    with storage.updating(folder):
        storage.check_free(folder, replace)
        storage.commit(folder, _with_rows(Snapshot(models, [], 1), folder, bank, matcher, ray))
    return Index(folder, matcher.embedder, matcher.reranker)


class Index:
    """Opens an index. It follows later updates, also those of other processes.

    Args:
        folder: What `zhsim.index` wrote.
        model, reranker: Where its models are now, if they have moved. Other models are refused.
    """

    def __init__(self, folder: str | os.PathLike, model: ModelSource = None, reranker: ModelSource = None) -> None:
        self.folder = folder = Path(folder).absolute()
        self._stamp, self._snapshot = storage.manifest_stamp(folder), storage.read_snapshot(folder)
        models = self._snapshot.models
        self.matcher = Matcher(
            model or model_records.locate(models, "model", folder),
            reranker or model_records.locate(models, "reranker", folder),
        )
        self._check_models(models)
        if migration.is_needed(self._snapshot, self.matcher):
            self._migrate()

    def __len__(self) -> int:
        return sum(map(len, self._current().shards))

    @property
    def field_names(self) -> list[str]:
        """The rows' other columns. Tables that were added later may have brought new ones."""
        return list(dict.fromkeys(name for live in self._current().shards for name in live.shard.field_names()))

    def search(self, query: str, top_k: int = 5, **options: Any) -> list[Hit]:
        """The rows that match `query`, best first. An empty list means no match. `search_many` has the options."""
        return self.search_many([query], top_k, **options)[0]

    def search_many(
        self,
        queries: Iterable[str],
        top_k: int = 5,
        *,
        threshold: float | None = None,
        candidates: int = CANDIDATES,
        exact: bool = False,
    ) -> list[list[Hit]]:
        """`search` for each query, in batches.

        Args:
            top_k: The most rows for a query.
            threshold: The least score of a match. By default it is the reranker's threshold, or else the model's.
            candidates: How many of the nearest rows the reranker reads.
            exact: Compare with every row, also in a large index.
        """
        if isinstance(queries, str):
            raise TypeError("search_many takes a list of queries. For one, use search.")
        return search_shards(self.matcher, self._current().shards, list(queries), top_k, threshold, candidates, exact)

    def add(self, texts: Source | Bank, *, ray: str | None = None, **reading: Unpack[ReadOptions]) -> range:
        """Add a table's rows, and return their numbers."""
        bank = texts if isinstance(texts, Bank) else Bank.read(texts, reading)
        check_can_hold(len(self) + len(bank.records))
        bank.check(self.matcher.pipes)
        with storage.updating(self.folder):
            before = self._current()
            self._commit(_with_rows(before, self.folder, bank, self.matcher, ray))
        return range(before.next_number, before.next_number + len(bank.records))

    def remove(self, values: Iterable, by: str = "text") -> int:
        """Remove every row that has one of `values`, and return their count. A value that no row has is an error.

        Args:
            by: "text", which is compared after normalisation, "row" for the row numbers, or another column's name.
        """
        if isinstance(values, str):
            raise TypeError("remove takes a list of values.")

        def as_key(value: object) -> str:
            return (
                comparable(self.matcher.embedder.tokenizer.normalize(str(value)))
                if by == "text"
                else str(value).strip()
            )

        wanted = {as_key(value): value for value in values}
        with storage.updating(self.folder):
            before, shards, found = self._current(), [], set[str]()
            for live in before.shards:
                keys = {row: _value(live, row, by) for row in np.flatnonzero(live.is_live).tolist()}
                gone = {
                    row: key for row, value in keys.items() if value is not None and (key := as_key(value)) in wanted
                }
                shards.append(LiveShard(live.shard, live.is_live & ~np.isin(np.arange(len(live.shard)), list(gone))))
                found.update(gone.values())
            if absent := [value for key, value in wanted.items() if key not in found]:
                raise ValueError(f"No row has the {by} {absent[0]!r} ({len(absent):,} such). Nothing was removed.")
            self._commit(changed(before, shards=shards))
        return sum(map(len, before.shards)) - sum(map(len, shards))

    def _migrate(self) -> None:
        if not os.access(self.folder, os.W_OK):
            logger.warning("Warning: %s is read-only, so its rows stay as zhsim 0.3 encoded them.", self.folder)
            return
        with storage.updating(self.folder):
            if migration.is_needed(before := self._current(), self.matcher):  # unless another process was first
                logger.info("%s: encoding again the rows that are now normalised otherwise.", self.folder)
                self._commit(migration.migrated(before, self.folder, self.matcher))

    def _commit(self, snapshot: Snapshot) -> None:
        self._snapshot = storage.commit(self.folder, snapshot)
        self._stamp = storage.manifest_stamp(self.folder)

    def _current(self) -> Snapshot:
        if (stamp := storage.manifest_stamp(self.folder)) != self._stamp:
            snapshot = storage.read_snapshot(self.folder, self._snapshot)
            if snapshot.models != self._snapshot.models:
                self._check_models(snapshot.models)
            self._snapshot, self._stamp = snapshot, stamp
        return self._snapshot

    def _check_models(self, models: dict[str, Any]) -> None:
        if len(models) != len(self.matcher.pipes):
            built = "with" if "reranker" in models else "without"
            raise OtherModelError(f"{self.folder} was built {built} a reranker. To change that, use `replace=True`.")
        for record, pipe in zip(models.values(), self.matcher.pipes, strict=True):
            model_records.check_same(record, pipe, self.folder)


def as_index(source: IndexSource, model: ModelSource = None, reranker: ModelSource = None) -> Index:
    return source if isinstance(source, Index) else Index(source, model, reranker)


def _with_rows(snapshot: Snapshot, folder: Path, bank: Bank, matcher: Matcher, ray: str | None) -> Snapshot:
    live = LiveShard.write(
        folder, as_batches(matcher.encode(bank.texts, ray), count(snapshot.next_number), bank.fields())
    )
    return Snapshot(snapshot.models, [*snapshot.shards, live], snapshot.next_number + len(live))


def _value(live: LiveShard, position: int, by: str) -> object:
    if by == "text":
        return live.shard.text(position)
    return live.shard.numbers[position] if by == "row" else live.shard.fields(position).get(by)


def match(
    index: IndexSource,
    texts: Source,
    output: str | os.PathLike | None = None,
    *,
    threshold: float | None = None,
    model: ModelSource = None,
    reranker: ModelSource = None,
    **reading: Unpack[ReadOptions],
) -> list[Hit | None]:
    """Each row's best match in an index, or None where it has no match.

    Args:
        index: An index, or its folder.
        texts: Any source that `read_texts` takes.
        output: A table to write, with the rows and their matches' columns, or "-" for standard output.
        threshold: The least score of a match. By default it is the reranker's threshold, or else the model's.
        model, reranker: Where the models of an index's folder are now, if they have moved.
        reading: The fields of `ReadOptions`.
    """
    check_threshold(threshold)
    target = destination(output)
    schema = schema_for(target, len(_MATCH_COLUMNS), texts)
    questions = Bank.read(texts, reading, schema)
    opened = as_index(index, model, reranker)
    questions.check(opened.matcher.pipes)
    best = [hits[0] if hits else None for hits in opened.search_many(questions.texts, 1, threshold=threshold)]
    if target is None:
        return best
    fields = opened.field_names
    cells = [
        [hit["score"], hit["row"], hit["text"], *map(hit["fields"].get, fields)] if hit else [None] * (3 + len(fields))
        for hit in best
    ]
    for record, added in zip(questions.records, cells, strict=True):
        schema.check_cells(added, f"The match of {record.origin}")
    columns = [*_MATCH_COLUMNS, *((f"match_{name}", str) for name in fields)]
    rows = zip((record.cells for record in questions.records), cells, strict=True)
    write_extended(target, questions.columns, schema, columns, rows)
    return best
