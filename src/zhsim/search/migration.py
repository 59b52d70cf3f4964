"""Brings an index of format 1 up to date.

Its rows were encoded with their spaces, and with other rules for shared characters. A query no longer is, so those rows
are encoded again. They keep their numbers and their fields.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..modeling.shared_characters import SHARED_CHARACTER
from .matcher import Matcher
from .shard import as_batches
from .storage import LiveShard, Snapshot

_SPACE = re.compile(r"[^\S\r\n]")


def is_needed(snapshot: Snapshot, matcher: Matcher) -> bool:
    return snapshot.format_version == 1 and any(_outdated(live, matcher).any() for live in snapshot.shards)


def migrated(snapshot: Snapshot, folder: Path, matcher: Matcher) -> Snapshot:
    outdated = [(live, _outdated(live, matcher)) for live in snapshot.shards]

    def encode(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        numbers, texts, fields = (batch[name].to_pylist() for name in ("number", "text", "fields"))
        return as_batches(matcher.encode(texts), iter(numbers), iter(fields))

    batches = chain.from_iterable(live.shard.batches(rows) for live, rows in outdated)
    kept = [LiveShard(live.shard, live.is_live & ~rows) for live, rows in outdated]
    return replace(snapshot, shards=[*kept, LiveShard.write(folder, chain.from_iterable(map(encode, batches)))])


def _outdated(live: LiveShard, matcher: Matcher) -> np.ndarray:
    def is_outdated(text: str) -> bool:
        normalized = matcher.embedder.tokenizer.normalize(text)
        return len(_SPACE.findall(text)) > normalized.count(" ") or bool(SHARED_CHARACTER.search(text + normalized))

    return live.is_live & np.fromiter(map(is_outdated, live.shard.texts()), bool)
