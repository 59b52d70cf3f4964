"""Turns a file's bytes into text."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, TextIOBase, TextIOWrapper
from pathlib import Path

import chardet

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5"]
_DOCUMENT_SIGNATURES = (b"%PDF-", b"{\\rtf", b"PK\x03\x04")  # these can decode, but not to their text
_MAX_BYTES = 8 * 2**20  # twice what the longest text that a model reads can take
_SAMPLE_BYTES = 2**20
_MAX_LINE_CHARACTERS = 16_000_000
_MAX_EXPANSION = 50  # of a gzipped file that is held whole


class LineTooLongError(ValueError):
    pass


def read_text(path: Path) -> str:
    """The whole of a document."""
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise ValueError(f"{path} is over the limit of 1,000,000 characters. Compare it in parts.")
    return decode_text(content, str(path))


def decode_text(content: bytes, name: str) -> str:
    try:
        return content.decode(_detect_encoding(content, len(content), name))
    except UnicodeError as error:
        raise _not_text(name) from error


class TextFile:
    """The lines of a file, with their ends, read afresh on each iteration. The file may be gzipped."""

    def __init__(self, path: Path, name: str, encoding: str | None = None) -> None:
        self.path, self.name = path, name
        with self._open_binary() as file:
            self.encoding = encoding or _detect_encoding(file.read(2 * _SAMPLE_BYTES), _SAMPLE_BYTES, name)

    def __iter__(self) -> Iterator[str]:
        with self._open() as file:
            for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE_CHARACTERS + 1), ""), 1):
                if len(line) > _MAX_LINE_CHARACTERS:
                    raise LineTooLongError(
                        f"{self.name}, line {number}: it is over the limit of {_MAX_LINE_CHARACTERS:,} characters. "
                        "Put each row on a line of its own."
                    )
                yield line.lstrip("\ufeff")  # on any line: joined files have a mark each

    def opening(self) -> str:
        with self._open() as file:
            return file.read(_SAMPLE_BYTES).lstrip("\ufeff")

    def read(self) -> str:
        limit = max(_MAX_LINE_CHARACTERS, _MAX_EXPANSION * self.path.stat().st_size)
        with self._open() as file:
            parts, length = [], 0
            while length <= limit and (part := file.read(_SAMPLE_BYTES)):
                parts.append(part)
                length += len(part)
        if length > limit:
            raise ValueError(
                f"{self.name} is over the limit for one JSON document, as it unpacks to more than {_MAX_EXPANSION} "
                "times its size. Unpack it first, or save it as JSON Lines."
            )
        return "".join(parts).lstrip("\ufeff")

    @contextmanager
    def _open(self) -> Iterator[TextIOBase]:
        try:
            with self._open_binary() as binary, TextIOWrapper(binary, self.encoding, newline="") as file:  # type: ignore[type-var]
                yield file
        except (UnicodeError, LookupError) as error:
            raise ValueError(
                f"{self.name} cannot be read as {self.encoding} ({error}). Name its encoding with `encoding`."
            ) from error

    @contextmanager
    def _open_binary(self) -> Iterator[BufferedIOBase]:
        try:
            with gzip.open(self.path) if self.path.suffix.lower() == ".gz" else self.path.open("rb") as file:
                yield file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{self.name} is damaged or incomplete: {error}") from error


def _detect_encoding(content: bytes, max_bytes: int, name: str) -> str:
    found = chardet.detect(
        content, max_bytes=max_bytes or 1, include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False
    )
    if found["encoding"] is None or content.startswith(_DOCUMENT_SIGNATURES):
        raise _not_text(name)
    return found["encoding"]


def _not_text(name: str) -> ValueError:
    return ValueError(f"{name} is not plain text in UTF-8, UTF-16, GB18030 (GBK) or Big5. Save it as UTF-8 text.")
