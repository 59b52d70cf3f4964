"""Keeps the memory of a long stream flat, by reading it in bounded windows of rows."""

from collections.abc import Iterable, Iterator

Row = tuple[str, ...]

_WINDOW_ROWS = 2048
_WINDOW_CHARACTERS_PER_BATCH_TOKEN = 32  # enough batches in a window for sorting by length to pay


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
