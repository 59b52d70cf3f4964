"""An index on disk: shards that never change, and a manifest that names them.

An update writes new shards and then replaces the manifest, in one rename. So a kill leaves the old index or the new.
"""

import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ..configuration.staged_save import STAGING_PREFIX, flush_to_disk
from ..outputs import replacing
from .shard import Shard

INDEX_FORMAT = 1
MANIFEST = "index.json"

_LOCK = "update.lock"
_SHARD_PREFIX = "shard-"
_MOST_REMOVED = 0.2


@dataclass(frozen=True)
class Part:
    shard: Shard
    is_live: np.ndarray

    @classmethod
    def write(cls, folder: Path, batches: Iterable[Any]) -> Part:
        shard = Shard.write(folder / f"{_SHARD_PREFIX}{uuid.uuid4().hex[:12]}.arrow", batches)
        for file in _files(shard):
            flush_to_disk(file)
        return cls(shard, np.ones(len(shard), dtype=bool))

    def __len__(self) -> int:
        return int(self.is_live.sum())


@dataclass(frozen=True)
class Snapshot:
    """An index at one moment. It can be read after later updates have deleted its files."""

    models: dict[str, Any]
    parts: list[Part]
    next_number: int


def manifest_stamp(folder: Path) -> tuple[int, ...]:
    """Changes with each update."""
    if not (folder / MANIFEST).is_file():
        raise FileNotFoundError(f"{folder} is not an index: it has no {MANIFEST}. Build one with `zhsim index`.")
    stat = (folder / MANIFEST).stat()
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


def read_snapshot(folder: Path, earlier: Snapshot | None = None) -> Snapshot:
    opened = {part.shard.file: part.shard for part in earlier.parts} if earlier else {}
    while True:
        stamp = manifest_stamp(folder)
        try:
            return _read(folder, opened)
        except (OSError, KeyError, TypeError, json.JSONDecodeError) as error:
            if stamp == manifest_stamp(folder):  # and so not an update that has just deleted a shard
                raise OSError(f"{folder} is damaged or incomplete ({error}). Copy or build it again.") from error


def _read(folder: Path, opened: dict[Path, Shard]) -> Snapshot:
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    if (version := manifest["format_version"]) > INDEX_FORMAT:
        raise ValueError(
            f"{folder} has index format {version}, and this zhsim reads up to {INDEX_FORMAT}. Upgrade zhsim."
        )
    parts = []
    for entry in manifest["shards"]:
        files = {folder / Path(name).name: size for name, size in entry["files"].items()}
        if cut := next((file for file, size in files.items() if file.stat().st_size != size), None):
            raise OSError(f"{cut.name} has the wrong size")
        file = min(files)
        shard = opened[file] if file in opened else Shard(file)
        parts.append(Part(shard, ~np.isin(shard.numbers, entry["removed"])))
    return Snapshot(manifest["models"], parts, manifest["next_row"])


def check_free(folder: Path, replace: bool) -> None:
    if (folder / MANIFEST).exists():
        if not replace:
            raise FileExistsError(f"{folder} is an index already. Pass --add, --remove or --replace.")
    elif folder.exists() and not (folder.is_dir() and all(map(_is_own, folder.iterdir()))):
        raise FileExistsError(f"{folder} already exists and is not an index or an empty folder. Choose a new name.")


@contextmanager
def updating(folder: Path) -> Iterator[None]:
    """One writer at a time. Afterwards, whatever the manifest does not name is deleted."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _LOCK):
        try:
            yield
        finally:
            named = (folder / MANIFEST).read_text(encoding="utf-8") if (folder / MANIFEST).exists() else ""
            for path in folder.iterdir():
                if _is_own(path) and path.name != _LOCK and path.name not in named:
                    with suppress(OSError):  # on Windows, a reader holds it until a later update
                        shutil.rmtree(path) if path.is_dir() else path.unlink()


def commit(folder: Path, snapshot: Snapshot) -> Snapshot:
    parts = _compact(folder, [part for part in snapshot.parts if len(part)])
    shards = [
        {
            "files": {file.name: file.stat().st_size for file in _files(part.shard)},
            "removed": part.shard.numbers[~part.is_live].tolist(),
        }
        for part in parts
    ]
    manifest = {"format_version": INDEX_FORMAT, "next_row": snapshot.next_number, "models": snapshot.models}
    with replacing(folder / MANIFEST) as staged:
        staged.write_text(json.dumps(manifest | {"shards": shards}), encoding="utf-8")
    return Snapshot(snapshot.models, parts, snapshot.next_number)


def _compact(folder: Path, parts: list[Part]) -> list[Part]:
    """Keep each shard at least twice the size of the next, and mostly live. Nothing is encoded again."""
    groups: list[list[Part]] = []
    for part in parts:
        groups.append([part])
        while len(groups) > 1 and sum(map(len, groups[-2])) < 2 * sum(map(len, groups[-1])):
            groups[-2:] = [groups[-2] + groups[-1]]
    return [
        group[0]
        if len(group) == 1 and group[0].is_live.mean() >= 1 - _MOST_REMOVED
        else Part.write(folder, chain.from_iterable(part.shard.batches(part.is_live) for part in group))
        for group in groups
    ]


def _files(shard: Shard) -> list[Path]:
    return sorted(shard.file.parent.glob(f"{shard.file.stem}.*"))


def _is_own(path: Path) -> bool:
    is_shard = path.name.startswith(_SHARD_PREFIX) and path.suffix in (".arrow", ".usearch")
    return is_shard or path.name == _LOCK or path.name.startswith(STAGING_PREFIX)
