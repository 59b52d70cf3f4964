"""Turns a file's bytes into text."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

# With Big5 as a candidate, short GBK files are misread as it.
_ENCODINGS = ["utf_8", "utf_16", "gb18030"]
_DOCUMENT_SIGNATURES = (b"%PDF-", b"{\\rtf", b"PK\x03\x04")  # these can decode, but not to their text
_MAX_BYTES = 8 * 2**20  # twice what the longest text that a model reads can take
_SAMPLE_BYTES = 2**20
_LAST_BREAK = re.compile(rb".*([\r\n,])(?![\xdc-\xdf])", re.DOTALL)  # not the middle of an emoji in UTF-16


def read_text(path: Path) -> str:
    """The whole of a document."""
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise ValueError(f"{path} is over the limit of 1,000,000 characters. Compare it in parts.")
    return str(_decode(content, str(path)))


class TextFile:
    """The lines of a file, with their ends, read afresh on each iteration. The file may be gzipped."""

    def __init__(self, path: Path, name: str, encoding: str | None = None) -> None:
        self.path, self.name = path, name
        self.encoding = encoding or _decode(self._sample(), name).encoding

    def __iter__(self) -> Iterator[str]:
        try:
            with self._open() as binary, TextIOWrapper(binary, self.encoding, newline="") as file:
                for line in file:
                    yield line.lstrip("\ufeff")  # on any line: joined files have a mark each
        except (UnicodeError, LookupError) as error:
            raise ValueError(
                f"{self.name} cannot be read as {self.encoding} ({error}). Name its encoding with --encoding."
            ) from error

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with gzip.open(self.path) if self.path.suffix.lower() == ".gz" else self.path.open("rb") as file:
                yield file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{self.name} is damaged or incomplete: {error}") from error

    def _sample(self) -> bytes:
        with self._open() as file:
            sample = file.read(_SAMPLE_BYTES)
            if file.read(1) and (last_break := _LAST_BREAK.match(sample)):
                end = last_break.start(1)
                return sample[: end + end % 2]  # beside a break, at an even offset, no encoding is within a character
        return sample


def _decode(content: bytes, name: str) -> Any:
    # A lower threshold rejects real papers, whose formulas and tables look like mojibake.
    decoded = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if decoded is None or content.startswith(_DOCUMENT_SIGNATURES):
        raise ValueError(f"{name} is not plain text in UTF-8, UTF-16 or GB18030 (GBK). Save it as UTF-8 text.")
    return decoded
