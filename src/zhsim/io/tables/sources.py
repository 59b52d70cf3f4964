"""Finds out what a source is, and opens it."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from ..documents import DOCUMENT_SUFFIXES, read_document
from ..text_files import TextFile
from .delimited import read_delimited
from .grid import Grid, ReadOptions
from .records import read_dataset, read_json, read_parquet, read_records
from .workbooks import read_workbook

Source = str | os.PathLike | Iterable

_TEXT_SUFFIXES = (".txt", ".md")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".gz")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_OPENING = re.compile(r'\s*(\{\s*("|$)|\[\s*([\[{"]|$))')
_HUB_DATASET = re.compile(r"(?P<repo>\w[\w.-]*/[\w.-]+)(:(?P<config>[^:]+)(?=:))?(:(?P<split>[^:]+))?", re.ASCII)


@contextmanager
def open_grids(source: Source, reading: ReadOptions, sides: int) -> Iterator[list[Grid]]:
    """A source's grids. For one side, a text file has a text on each line, and a folder one in each file."""
    if not isinstance(source, str | os.PathLike):
        yield [_read_object(source)]
    elif source == "-" or (Path(source).exists() and not Path(source).is_file() and not Path(source).is_dir()):
        with _spooled(source) as path:
            yield [_read_file(path, "standard input" if source == "-" else str(source), reading, sides)]
    elif (path := Path(source)).is_file():
        yield [_read_file(path, str(source), reading, sides)]
    elif not path.is_dir():
        yield [read_dataset(_load_from_hub(str(source)), str(source))]
    elif (path / "dataset_info.json").exists() or (path / "dataset_dict.json").exists():
        from datasets import load_from_disk

        yield [_read_object(load_from_disk(str(path)), str(source))]
    elif sides == 1:
        files = _files(path, DOCUMENT_SUFFIXES)
        documents = [{"file": str(file.relative_to(path)), "text": read_document(file)} for file in files]
        yield [read_records(documents, str(source))]
    else:
        yield [_read_file(file, str(file), reading, sides) for file in _files(path, _TEXT_SUFFIXES)]


def _read_file(path: Path, name: str, reading: ReadOptions, sides: int) -> Grid:
    with path.open("rb") as binary:
        signature = binary.read(4)
    if signature in _WORKBOOK_SIGNATURES:
        return read_workbook(path, name, reading.get("sheet"), sides)
    if signature == b"PAR1":
        return read_parquet(path, name)
    file = TextFile(path, name, reading.get("encoding"))
    opening = file.opening().lstrip().partition("\n")[0]
    if _suffix(path) in _JSON_SUFFIXES or (_suffix(path) not in _TABLE_SUFFIXES and _JSON_OPENING.match(opening)):
        return read_json(file)
    if sides == 1 and _suffix(path) in ("", *_TEXT_SUFFIXES) and reading.get("text_column") is None:
        return Grid(name, lambda: enumerate(([line.rstrip("\r\n")] for line in file), 1), ["text"])
    return read_delimited(file, reading)


def _read_object(data: Any, name: str = "the data") -> Grid:
    if hasattr(data, "features") and hasattr(data, "__len__"):
        return read_dataset(data, data.info.dataset_name or name)
    if hasattr(data, "itertuples"):  # a pandas DataFrame
        cells = data.astype(object).where(data.notna(), None)
        return read_records(cells.to_dict("records"), name)
    if isinstance(data, Mapping):
        raise ValueError(f"Expected rows, but {name} has the parts {', '.join(map(str, data))}. Give one of them.")
    return read_records(data, name)


def _load_from_hub(source: str) -> Any:
    parts, path = _HUB_DATASET.fullmatch(source), Path(source)
    # A mistyped path is not sent to the Hub.
    if not parts or path.parent.is_dir() or path.suffix.lower() in (*_TEXT_SUFFIXES, *_JSON_SUFFIXES, *_TABLE_SUFFIXES):
        raise FileNotFoundError(f"{source}: no such file or folder.")
    from datasets import load_dataset

    loaded = load_dataset(parts["repo"], parts["config"], split=parts["split"])
    if not isinstance(loaded, Mapping):
        return loaded
    if len(loaded) > 1:
        raise ValueError(f"{source} has the splits {', '.join(loaded)}. Name one, as in {source}:{next(iter(loaded))}.")
    return next(iter(loaded.values()))


def visible_files(folder: Path) -> list[Path]:
    """At any depth, without those that a system or an editor keeps for itself."""
    files = sorted(
        file
        for file in folder.rglob("*")
        if file.is_file() and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    )
    return [file for file in files if file.name.lower() not in ("thumbs.db", "desktop.ini")]


def _files(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    files = visible_files(folder)
    # Tables are not joined: a folder of them is likely to hold train, dev and test.
    if other := next((file for file in files if file.suffix.lower() not in suffixes), None):
        raise ValueError(
            f"{other} is not a {' or '.join(suffixes)} file, and a folder may hold only those. Name one file instead."
        )
    if not files:
        raise ValueError(f"{folder} is an empty folder.")
    return files


@contextmanager
def _spooled(source: str | os.PathLike) -> Iterator[Path]:
    """A copy of a pipe, which can itself be read only once."""
    with tempfile.TemporaryDirectory(prefix="zhsim-") as folder:
        copy = Path(folder, "input")
        with (
            copy.open("wb") as file,
            nullcontext(sys.stdin.buffer) if source == "-" else Path(source).open("rb") as pipe,
        ):
            shutil.copyfileobj(pipe, file)
        yield copy


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
