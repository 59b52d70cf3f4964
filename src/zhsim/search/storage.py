"""An index on disk: shards that never change, and a manifest that names them.

An update writes new shards and then replaces the manifest, in one rename. So a kill leaves the old index or the new.
A ledger lists the files that updates have made or may drop. Nothing else in the folder is ever deleted.
"""

import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa
from pyarrow import ArrowException

from ..configuration.checkpoint_files import read_json
from ..io.outputs import MANIFEST, flush_to_disk, lock_at, not_ours, read_manifest, shard_files
from .checked_file import CheckedFile
from .shard import GRAPH_SUFFIX, MAX_EXACT_INDEX_ROWS, Shard

INDEX_FORMAT = 3

_LOCK = "update.lock"
_MAX_REMOVED = 0.2
_LEDGER = "update.log"

_HEADING = b"zhsim wrote the files below, and deletes those that index.json does not name.\n"


@dataclass(frozen=True)
class LiveShard:
    shard: Shard
    is_live: np.ndarray

    @classmethod
    def write(cls, folder: Path, batches: Iterable[pa.RecordBatch]) -> LiveShard:
        file = folder / f"shard-{uuid.uuid4().hex[:12]}.arrow"
        _record(folder, [file.name, file.with_suffix(GRAPH_SUFFIX).name])
        shard = Shard.write(file, batches, MAX_EXACT_INDEX_ROWS)
        for written in shard.files:
            flush_to_disk(written.path)
        return cls(shard, np.ones(len(shard), dtype=bool))

    def __len__(self) -> int:
        return int(self.is_live.sum())


class Settings(TypedDict, total=False):
    centre: list[float]  # what the model makes of any question
    threshold: float  # these two are set by calibration
    reranker_weight: float


@dataclass(frozen=True)
class Snapshot:
    """An index at one moment. It can be read after later updates have deleted its files."""

    models: dict[str, Any]
    shards: list[LiveShard]
    next_number: int
    settings: Settings
    format_version: int = INDEX_FORMAT


def manifest_stamp(folder: Path) -> tuple[int, ...]:
    """Changes with each update."""
    if not (folder / MANIFEST).is_file():
        raise FileNotFoundError(f"{folder} is not an index: it has no {MANIFEST}. Build one with `zhsim index`.")
    stat = (folder / MANIFEST).stat()
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


def read_snapshot(folder: Path, earlier: Snapshot | None = None) -> Snapshot:
    opened = {live.shard.files[0].path: live.shard for live in earlier.shards} if earlier else {}
    while True:
        stamp, manifest = manifest_stamp(folder), _read_manifest(folder)
        try:
            version, settings = manifest["format_version"], manifest.get("settings", {})
            shards = [_read_shard(folder, entry, opened, version) for entry in manifest["shards"]]
            return Snapshot(manifest["models"], shards, manifest["next_row"], settings, version)
        except (OSError, LookupError, TypeError, ArrowException) as error:
            if stamp == manifest_stamp(folder):  # and so not an update that has just deleted a shard
                raise OSError(f"{folder} is damaged or incomplete. {error}") from error


def _read_manifest(folder: Path) -> dict[str, Any]:
    manifest = read_json(folder / MANIFEST)
    if not (isinstance(manifest, dict) and isinstance(version := manifest.get("format_version"), int)):
        raise FileNotFoundError(f"{folder} is not an index: its {MANIFEST} is not zhsim's.")
    if version > INDEX_FORMAT:
        raise ValueError(
            f"{folder} has index format {version}, and this zhsim reads up to {INDEX_FORMAT}. Upgrade zhsim."
        )
    return manifest


def _read_shard(folder: Path, entry: dict[str, Any], opened: dict[Path, Shard], version: int) -> LiveShard:
    sizes = {folder / Path(name).name: size for name, size in entry["files"].items()}
    if cut := next((file for file, size in sizes.items() if file.stat().st_size != size), None):
        raise OSError(f"{cut.name} has the wrong size. Copy or build the index again.")
    checksums = entry.get("checksums", {})  # format 1 has none
    shard = opened.get(min(sizes)) or Shard(*(CheckedFile(file, checksums.get(file.name)) for file in sorted(sizes)))
    places = shard.column("number") if version < 3 else np.arange(len(shard))
    return LiveShard(shard, ~np.isin(places, entry["removed"]))


def check_free(folder: Path, replace: bool) -> dict[str, Any]:
    """Refuse a folder that is someone else's. Gives the manifest of an index that is to be replaced."""
    if read_manifest(folder):
        if not replace:
            raise FileExistsError(f"{folder} is an index already. Use `Index.add`, `Index.remove` or `replace=True`.")
        return _read_manifest(folder)
    if folder.exists() and not (folder.is_dir() and _has_only_leftovers(folder)):
        raise FileExistsError(f"{folder} already exists and is not an index or an empty folder. Choose a new name.")
    return {}


@contextmanager
def updating(folder: Path) -> Iterator[None]:
    """One writer at a time. Afterwards, its files and the earlier ones are deleted unless the manifest names them."""
    folder.mkdir(parents=True, exist_ok=True)
    with lock_at(folder / _LOCK):
        _record(folder, shard_files(read_manifest(folder)) - _read_ledger(folder))
        try:
            yield
        finally:
            if (manifest := read_manifest(folder)) or not (folder / MANIFEST).exists():
                _delete_recorded(folder, but=shard_files(manifest))


def commit(folder: Path, snapshot: Snapshot) -> Snapshot:
    shards = _compact(folder, [live for live in snapshot.shards if len(live)])
    entries = [
        {
            "files": {file.path.name: file.content.size for file in live.shard.files},
            "checksums": {file.path.name: file.checksums() for file in live.shard.files},
            "removed": np.flatnonzero(~live.is_live).tolist(),
        }
        for live in shards
    ]
    manifest = {"format_version": INDEX_FORMAT, "next_row": snapshot.next_number, "models": snapshot.models}
    staged = folder / f"index-{uuid.uuid4().hex[:12]}.json"
    _record(folder, [staged.name])
    staged.write_text(json.dumps(manifest | {"settings": snapshot.settings, "shards": entries}), encoding="utf-8")
    flush_to_disk(staged)
    staged.replace(folder / MANIFEST)
    return Snapshot(snapshot.models, shards, snapshot.next_number, snapshot.settings)


def _compact(folder: Path, shards: list[LiveShard]) -> list[LiveShard]:
    """Keep each shard at least twice the size of the next, and mostly live. Nothing is encoded again."""
    groups: list[list[LiveShard]] = []
    for live in shards:
        groups.append([live])
        while len(groups) > 1 and sum(map(len, groups[-2])) < 2 * sum(map(len, groups[-1])):
            groups[-2:] = [groups[-2] + groups[-1]]
    return [
        group[0]
        if len(group) == 1 and group[0].is_live.mean() >= 1 - _MAX_REMOVED
        else LiveShard.write(folder, chain.from_iterable(live.shard.batches(live.is_live) for live in group))
        for group in groups
    ]


def _has_only_leftovers(folder: Path) -> bool:
    """Of a first build that was killed."""
    return {path.name for path in folder.iterdir()} <= {_LOCK, _LEDGER, *_read_ledger(folder)}


def _read_ledger(folder: Path) -> set[str]:
    file = folder / _LEDGER
    content = file.read_bytes() if file.exists() else b""
    if content and not content.startswith(_HEADING):
        raise not_ours(file)
    # A kill can tear the last line.
    return {Path(name).name for name in content.removeprefix(_HEADING).decode().split("\n")[:-1]}


def _record(folder: Path, names: Iterable[str]) -> None:
    """Call it before the files are made, so that a kill leaves none unlisted."""
    with (folder / _LEDGER).open("ab") as file:
        file.write((b"" if file.tell() else _HEADING) + "".join(f"{name}\n" for name in names).encode())
        file.flush()
        os.fsync(file.fileno())


def _delete_recorded(folder: Path, but: set[str]) -> None:
    spare = [folder / name for name in _read_ledger(folder) - but]
    for file in spare:
        with suppress(OSError):  # on Windows, a reader holds it until a later update
            file.unlink()
    if not any(map(Path.exists, spare)):
        (folder / _LEDGER).unlink(missing_ok=True)
