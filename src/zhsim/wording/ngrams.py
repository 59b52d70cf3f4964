"""Counts runs of characters with array operations, many times faster than a vectoriser that loops in Python."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def count_ngrams(texts: Sequence[str], size: int) -> sparse.csr_array:
    """`[texts, distinct n-grams]`. They are told apart by a 64-bit hash."""
    characters = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    lengths = np.fromiter(map(len, texts), int, len(texts))
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), lengths)
    starts = np.flatnonzero(rows[: max(0, len(rows) - size + 1)] == rows[size - 1 :])
    hashes = np.zeros(len(starts), np.uint64)
    for offset in range(size):
        hashes = hashes * _MULTIPLIER + characters[starts + offset]
    distinct, columns = np.unique(hashes, return_inverse=True)
    entries = np.ones(len(starts), np.float32), (rows[starts], columns.astype(np.int32))
    return sparse.csr_array(entries, (len(texts), len(distinct)))
