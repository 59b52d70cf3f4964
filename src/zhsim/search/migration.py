"""Encodes an index's rows again: one of an older format, or one that was built on an earlier default model.

The rows keep their numbers and their fields.
"""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..io.tables.faq import FaqRow
from .bank import Bank
from .entries import encode_rows
from .matcher import Matcher
from .storage import INDEX_FORMAT, LiveShard, Snapshot


def encoded_again(snapshot: Snapshot, folder: Path, matcher: Matcher) -> list[LiveShard]:
    batches = (batch for live in snapshot.shards for batch in _batches(live, snapshot.format_version, matcher))
    return [LiveShard.write(folder, batches)] if any(map(len, snapshot.shards)) else []


def _batches(live: LiveShard, version: int, matcher: Matcher) -> Iterator[pa.RecordBatch]:
    shard, numbers = live.shard, live.shard.column("number").tolist()
    shard.files[0].check_all()
    rows = [list(places) for _, places in groupby(np.flatnonzero(live.is_live).tolist(), numbers.__getitem__)]
    for _, table in groupby(rows, lambda places: tuple(shard.fields(places[0]))):
        own = list(table)
        firsts = [places[0] for places in own]
        if version < INDEX_FORMAT:  # it knew no entries, which its fields may now give
            bank = Bank.of_rows([(shard.cell("text", first), shard.fields(first)) for first in firsts])
            faq_rows, is_faq = bank.faq_rows, bank.is_faq
        else:
            faq_rows = [FaqRow([shard.cell("text", p) for p in row], shard.cell("answer", row[0])) for row in own]
            is_faq = bool(shard.column("is_faq")[firsts[0]])
        fields = [shard.cell("fields", first) for first in firsts]
        yield from encode_rows(faq_rows, is_faq, [numbers[first] for first in firsts], fields, matcher)
