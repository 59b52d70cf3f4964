"""Lets the benchmarks that share the default model's frozen backbone encode each sentence once between them."""

import sqlite3
from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import patch

import torch

from zhsim import HierBertForLongTextSimilarity


@contextmanager
def stored_sentences(file: Path) -> Iterator[None]:
    encode = HierBertForLongTextSimilarity.encode_sentences

    def encode_once(model, texts, budget=None, cache=None):
        keys = {sentence: array("i", sentence).tobytes() for text in texts for sentence in text}
        rows = {
            s: store.execute("SELECT vector FROM vectors WHERE ids = ?", [key]).fetchone() for s, key in keys.items()
        }
        new = encode(model, [[sentence] for sentence, row in rows.items() if row is None], budget)
        with store:
            blobs = [(keys[sentence], vector.float().numpy().tobytes()) for sentence, vector in new.items()]
            store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", blobs)
        return new | {s: torch.frombuffer(bytearray(row[0]), dtype=torch.float32) for s, row in rows.items() if row}

    with closing(sqlite3.connect(file, timeout=60)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS vectors (ids BLOB PRIMARY KEY, vector BLOB)")
        with patch.object(HierBertForLongTextSimilarity, "encode_sentences", encode_once):
            yield
