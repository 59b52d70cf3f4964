"""Keeps the memory of a long stream flat: bounded windows of rows, and a bounded cache of encodings."""

import sys
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator

import torch

Row = tuple[str, ...]

_WINDOW_ROWS = 2048
_WINDOW_CHARACTERS_PER_BATCH_TOKEN = 32  # enough batches in a window for sorting by length to pay
_CACHE_BYTES = 384 * 2**20
_CACHE_TEXTS = 32_768


def windows(rows: Iterable[Row], batch_tokens: int) -> Iterator[list[Row]]:
    """Group consecutive rows of texts. When reading a row fails, the rows before it still come out first."""
    window: list[Row] = []
    characters = 0
    try:
        for row in rows:
            window.append(row)
            characters += sum(map(len, row))
            if len(window) == _WINDOW_ROWS or characters >= batch_tokens * _WINDOW_CHARACTERS_PER_BATCH_TOKEN:
                yield window
                window, characters = [], 0
    except Exception:
        if window:
            yield window
        raise
    if window:
        yield window


class EncodingCache:
    """The encodings of the texts most recently seen in one call. No call shares it, so new weights cannot stale it."""

    def __init__(self) -> None:
        self._encodings: OrderedDict[str, torch.Tensor] = OrderedDict()
        self._bytes = 0

    def get(self, texts: list[str], encode: Callable[[list[str]], list[torch.Tensor]]) -> list[torch.Tensor]:
        """The encoding of each text. `encode` sees only those that are not held, each of them once."""
        if new := [text for text in dict.fromkeys(texts) if text not in self._encodings]:
            for text, encoding in zip(new, encode(new), strict=True):
                self._encodings[text] = encoding
                self._bytes += _size(text, encoding)
        for text in texts:
            self._encodings.move_to_end(text)
        found = [self._encodings[text] for text in texts]
        while self._bytes > _CACHE_BYTES or len(self._encodings) > _CACHE_TEXTS:
            self._bytes -= _size(*self._encodings.popitem(last=False))
        return found


def _size(text: str, encoding: torch.Tensor) -> int:
    return sys.getsizeof(text) + encoding.nbytes
