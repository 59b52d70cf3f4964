"""A bank of texts on disk: to build, to update and to search."""

import logging
import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace as changed
from itertools import count
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from ..configuration.configuration_base import check_threshold
from ..convert.vector_statistics import fitting_texts
from ..io.tables.grid import ReadOptions
from ..io.tables.sources import Source
from ..modeling.normalization import comparable
from ..runtime.fingerprints import has_fingerprint
from ..runtime.loading import ModelSource, or_default
from . import migration, model_records, storage
from .bank import Bank
from .entries import encode_rows
from .matcher import Matcher
from .model_records import OtherModelError
from .searching import CANDIDATES, Hit, Searcher
from .shard import MAX_EXACT_INDEX_ROWS, Shard, check_can_hold
from .storage import INDEX_FORMAT, LiveShard, Settings, Snapshot
from .vectors import Vectors

logger = logging.getLogger(__name__)

type IndexSource = str | os.PathLike | Index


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
    """Build an index of an FAQ, or of any table's texts. Each row keeps its other columns.

    Args:
        texts: Any source that `read_texts` takes.
        output: A new or empty folder.
        model: The HierBert that finds candidates, or "default". None is the replaced index's, or else the default.
        reranker: A trained ERAMM that confirms them, or False for none. None is the replaced index's, if it has one.
        replace: `output` may be an index, which this one then replaces in one step.
        ray: The address of a Ray cluster to encode the texts.
        reading: The fields of `ReadOptions`. `label_column` names the answers, if their header is not a usual one.
    """
    folder = Path(output)
    replaced = storage.check_free(folder, replace)
    kept, has_same_models = replaced.get("models", {}), model is None and reranker is None
    bank = Bank.read(texts, reading)
    check_can_hold(len(wordings := bank.wordings()), MAX_EXACT_INDEX_ROWS)
    model = model_records.locate(kept, "model", folder) if model is None else or_default(model)
    reranker = model_records.locate(kept, "reranker", folder) if reranker is None else reranker or None
    matcher = Matcher(model, reranker)
    wordings.check(matcher.pipes)
    given = zip(("model", "reranker"), matcher.pipes, (model, reranker), strict=False)
    models = {role: model_records.describe(pipe, name, folder) for role, pipe, name in given}
    settings: Settings = replaced.get("settings", {}) if has_same_models else {}
    settings |= _new_settings(matcher)
    with storage.updating(folder):
        storage.check_free(folder, replace)
        storage.commit(folder, _with_rows(Snapshot(models, [], 1, settings), folder, bank, matcher, ray))
    return Index(folder, matcher.embedder, matcher.reranker)


class Index:
    """Opens an index. It follows later updates, also those of other processes.

    Args:
        folder: What `zhsim.index` wrote.
        model, reranker: Where its models are now, if they have moved. Other models are refused.
    """

    def __init__(self, folder: str | os.PathLike, model: ModelSource = None, reranker: ModelSource = None) -> None:
        self.folder = folder = Path(folder).absolute()
        self._stamp, snapshot = storage.manifest_stamp(folder), storage.read_snapshot(folder)
        self.matcher = Matcher(
            model or model_records.locate(snapshot.models, "model", folder),
            reranker or model_records.locate(snapshot.models, "reranker", folder),
        )
        self._follows_default = model is None and snapshot.models["model"]["name"] is None
        if self._is_outdated(snapshot):
            snapshot = self._migrate(snapshot)
        self._searcher = Searcher(snapshot, self.matcher)

    def __len__(self) -> int:
        """The count of rows."""
        return len(self.searcher().entries.row_numbers)

    @property
    def entry_count(self) -> int:
        return len(self.searcher().entries)

    @property
    def question_count(self) -> int:
        """The distinct wordings of all entries."""
        return len(self.searcher().entries.places)

    @property
    def threshold(self) -> float:
        """The least confidence of a match."""
        return self.searcher().threshold

    @property
    def field_names(self) -> list[str]:
        """The rows' other columns. Tables that were added later may have brought new ones."""
        shards = self.searcher().snapshot.shards
        return list(dict.fromkeys(name for live in shards for name in live.shard.field_names()))

    def search(self, query: str, top_k: int = 5, **options: Any) -> list[Hit]:
        """The entries that match `query`, best first. An empty list means no match. `search_many` has the options."""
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
            top_k: The most entries for a query.
            threshold: The least confidence of a match. By default it is the index's. 0 gives the nearest.
            candidates: How many of the nearest entries the reranker reads.
            exact: Compare with every wording, also in a large index.
        """
        if isinstance(queries, str):
            raise TypeError("search_many takes a list of queries. For one, use search.")
        return self.searcher().search(list(queries), top_k, threshold, candidates, exact)

    def add(self, texts: Source | Bank, *, ray: str | None = None, **reading: Unpack[ReadOptions]) -> range:
        """Add a table's rows, and return their numbers."""
        bank = texts if isinstance(texts, Bank) else Bank.read(texts, reading)
        check_can_hold(self.question_count + len(wordings := bank.wordings()), MAX_EXACT_INDEX_ROWS)
        wordings.check(self.matcher.pipes)
        with storage.updating(self.folder):
            before = self.searcher().snapshot
            self._commit(_with_rows(before, self.folder, bank, self.matcher, ray))
        return range(before.next_number, before.next_number + len(bank.records))

    def remove(self, values: Iterable, by: str = "text") -> int:
        """Remove every row that has one of `values`, and return their count. A value that no row has is an error.

        Of a row with several wordings, a text that is not its standard question removes only that wording.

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
            before, shards, found, rows = self.searcher().snapshot, [], set[str](), set[int]()
            for live in before.shards:
                numbers = live.shard.column("number")
                is_first = np.diff(numbers, prepend=0) != 0
                places = np.flatnonzero(live.is_live & (is_first | (by == "text"))).tolist()
                values_by_place = {place: _value(live.shard, numbers, place, by) for place in places}
                keys = {place: as_key(value) for place, value in values_by_place.items() if value is not None}
                is_named = np.isin(np.arange(len(numbers)), [place for place, key in keys.items() if key in wanted])
                is_gone = is_named | np.isin(numbers, numbers[is_named & is_first])
                shards.append(LiveShard(live.shard, live.is_live & ~is_gone))
                found.update(keys.values())
                rows.update(numbers[is_named].tolist())
            if absent := [value for key, value in wanted.items() if key not in found]:
                raise ValueError(f"No row has the {by} {absent[0]!r} ({len(absent):,} such). Nothing was removed.")
            self._commit(changed(before, shards=shards))
        return len(rows)

    def set_threshold(self, threshold: float, reranker_weight: float | None = None) -> None:
        """Store the least confidence of a match, and how much the reranker counts."""
        check_threshold(threshold)
        with storage.updating(self.folder):
            before = self.searcher().snapshot
            settings = before.settings | Settings(threshold=threshold)
            if reranker_weight is not None:
                settings["reranker_weight"] = reranker_weight
            self._commit(changed(before, settings=settings))

    def searcher(self) -> Searcher:
        """The index as it is now."""
        if (stamp := storage.manifest_stamp(self.folder)) != self._stamp:
            snapshot = storage.read_snapshot(self.folder, self._searcher.snapshot)
            is_same = snapshot.models == self._searcher.snapshot.models and snapshot.format_version == INDEX_FORMAT
            if not is_same and self._is_outdated(snapshot):
                raise OtherModelError(f"{self.folder} was replaced by an older index. Open it again.")
            self._searcher, self._stamp = Searcher(snapshot, self.matcher), stamp
        return self._searcher

    def _commit(self, snapshot: Snapshot) -> None:
        self._searcher = Searcher(storage.commit(self.folder, snapshot), self.matcher)
        self._stamp = storage.manifest_stamp(self.folder)

    def _migrate(self, snapshot: Snapshot) -> Snapshot:
        def migrated(old: Snapshot, folder: Path) -> Snapshot:
            record = model_records.describe(self.matcher.embedder, None, folder) if self._follows_default else None
            models = old.models | ({"model": record} if record else {})
            shards = migration.encoded_again(old, folder, self.matcher)
            return Snapshot(models, shards, old.next_number, old.settings | _new_settings(self.matcher))

        if not os.access(self.folder, os.W_OK):
            logger.warning(
                "Warning: %s is from an earlier release and read-only, so it is encoded at each start.", self.folder
            )
            with tempfile.TemporaryDirectory(prefix="zhsim-", ignore_cleanup_errors=True) as scratch:
                return migrated(snapshot, Path(scratch))
        with storage.updating(self.folder):
            if self._is_outdated(snapshot := storage.read_snapshot(self.folder)):  # unless another process was first
                logger.info("%s is from an earlier release. Encoding its rows again, once.", self.folder)
                snapshot = storage.commit(self.folder, migrated(snapshot, self.folder))
            self._stamp = storage.manifest_stamp(self.folder)
        return snapshot

    def _is_outdated(self, snapshot: Snapshot) -> bool:
        """Whether its rows must be encoded again. Other models than its own, or than the default, are refused."""
        models = snapshot.models
        if len(models) != len(self.matcher.pipes):
            built = "with" if "reranker" in models else "without"
            raise OtherModelError(f"{self.folder} was built {built} a reranker. To change that, use `replace=True`.")
        if self.matcher.reranker is not None:
            model_records.check_same(models["reranker"], self.matcher.reranker, self.folder)
        if self._follows_default and models["model"]["name"] is None:
            return snapshot.format_version < INDEX_FORMAT or not has_fingerprint(self.matcher.embedder, models["model"])
        model_records.check_same(models["model"], self.matcher.embedder, self.folder)
        return snapshot.format_version < INDEX_FORMAT


def as_index(source: IndexSource, model: ModelSource = None, reranker: ModelSource = None) -> Index:
    return source if isinstance(source, Index) else Index(source, model, reranker)


def _new_settings(matcher: Matcher) -> Settings:
    texts = fitting_texts()
    parts = matcher.encode([row[0] for row in texts.questions + texts.passages], None, Vectors.meanings, False)
    return Settings(centre=np.concatenate([part.vectors.dense for part in parts]).mean(0).tolist())


def _with_rows(snapshot: Snapshot, folder: Path, bank: Bank, matcher: Matcher, ray: str | None) -> Snapshot:
    batches = encode_rows(bank.faq_rows, bank.is_faq, count(snapshot.next_number), bank.fields(), matcher, ray)
    shards = [*snapshot.shards, LiveShard.write(folder, batches)]
    return changed(snapshot, shards=shards, next_number=snapshot.next_number + len(bank.records))


def _value(shard: Shard, numbers: np.ndarray, position: int, by: str) -> object:
    if by == "text":
        return shard.cell("text", position)
    return numbers[position] if by == "row" else shard.fields(position).get(by)
