"""Tells whether files, texts or settings are the same as before."""

import hashlib
from collections.abc import Buffer, Callable, Iterable
from pathlib import Path
from typing import Protocol


class _Hash(Protocol):
    def update(self, data: Buffer, /) -> None: ...
    def hexdigest(self) -> str: ...


def digest(parts: Iterable[Path | Buffer | str], length: int = 16, new: Callable[[], _Hash] = hashlib.sha256) -> str:
    """The first hex digits of the hash of `parts`, end to end. Saved files hold such digests, so it must not change."""
    state = new()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: state)  # type: ignore[type-var]
        else:
            state.update(part.encode(errors="surrogatepass") if isinstance(part, str) else part)
    return state.hexdigest()[:length]
