"""Brings an index of format 1 up to date.

Its rows were encoded with their spaces, and with other rules for shared characters. A query no longer is, so those rows
are encoded again. They keep their numbers and their fields.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ..modeling.shared_characters import SHARED_CHARACTER
from .matcher import Matcher
from .shard import as_batches
from .storage import LiveShard, Snapshot

_SPACE = re.compile(r"[^\S\r\n]")


def is_needed(snapshot: Snapshot, matcher: Matcher) -> bool:
    return snapshot.format_version == 1 and any(_outdated(part, matcher).any() for part in snapshot.parts)


def migrated(snapshot: Snapshot, folder: Path, matcher: Matcher) -> Snapshot:
    outdated = [(part, _outdated(part, matcher)) for part in snapshot.parts]

    def encode(batch: Any) -> Iterator[Any]:
        numbers, texts, fields = (batch[name].to_pylist() for name in ("number", "text", "fields"))
        return as_batches(matcher.encode(texts), iter(numbers), iter(fields))

    batches = chain.from_iterable(part.shard.batches(rows) for part, rows in outdated)
    kept = [LiveShard(part.shard, part.is_live & ~rows) for part, rows in outdated]
    return replace(snapshot, parts=[*kept, LiveShard.write(folder, chain.from_iterable(map(encode, batches)))])


def _outdated(part: LiveShard, matcher: Matcher) -> np.ndarray:
    def is_outdated(text: str) -> bool:
        normalized = matcher.embedder.tokenizer.normalize(text)
        return len(_SPACE.findall(text)) > normalized.count(" ") or bool(SHARED_CHARACTER.search(text + normalized))

    return part.is_live & np.fromiter(map(is_outdated, part.shard.texts()), bool)
