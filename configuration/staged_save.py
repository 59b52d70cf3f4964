"""Writes that leave the earlier files whole when they fail."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Trainer's uploads skip names that start with an underscore, so what a killed save leaves is never pushed.
STAGING_PREFIX = "_staging-"
WEIGHTS_FILE = re.compile(r"model(-\d{5}-of-\d{5})?\.safetensors(\.index\.json)?")
_HUB_ARGUMENTS = ("repo_id", "commit_message", "private", "token", "create_pr")


def save_staged(owner: Any, folder: str | os.PathLike, write: Callable[..., Any], **kwargs: Any) -> list[Path]:
    """Run `write(staging_folder, **kwargs)`, and move its files into `folder` only when all of them are on disk.

    `kwargs` are those of `owner.save_pretrained`, whose `push_to_hub=True` is honoured after the move.
    """
    folder = Path(folder)
    push = kwargs.pop("push_to_hub", False)
    hub_arguments = {"repo_id": folder.name} | {name: kwargs.pop(name) for name in _HUB_ARGUMENTS if name in kwargs}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=folder) as staging:
        write(staging, **kwargs)
        saved = _move_files(Path(staging), folder)
    if push:
        owner.push_to_hub(**hub_arguments)
    return saved


@contextmanager
def new_folder(folder: str | os.PathLike) -> Iterator[Path]:
    """Yield a staging folder whose files appear as `folder` once all are written. An existing one must be empty."""
    folder = Path(folder).resolve()
    exists = folder.exists()
    if exists and (not folder.is_dir() or any(not path.name.startswith(STAGING_PREFIX) for path in folder.iterdir())):
        raise FileExistsError(f"{folder} already exists and is not an empty folder. Choose a new name, or remove it.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # An existing folder is filled and not replaced: it may be a mount point or someone's working directory.
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=folder if exists else folder.parent) as private:
        # A temporary folder is readable by its owner alone; one made inside it follows the umask.
        staging = Path(private, "checkpoint")
        staging.mkdir()
        yield staging
        if exists:
            _move_files(staging, folder)
        else:
            staging.rename(folder)


def flush_to_disk(file: Path) -> None:
    with file.open("rb+") as handle:
        os.fsync(handle.fileno())


def _move_files(staging: Path, folder: Path) -> list[Path]:
    # Replacing a large file is the one slow rename. Done last, it does not hold the folder half old and half new.
    files = sorted(staging.iterdir(), key=lambda file: file.stat().st_size)
    for file in files:
        if file.suffix == ".safetensors":  # written for its owner alone, whatever the umask
            file.chmod(files[0].stat().st_mode)
        flush_to_disk(file)
    try:
        for file in files:
            file.replace(folder / file.name)
    except KeyboardInterrupt:
        _move_files(staging, folder)
        raise
    names = {file.name for file in files}
    if any(map(WEIGHTS_FILE.fullmatch, names)):
        for file in folder.iterdir():
            # Weights from an earlier save with other shards would be loaded in place of the new ones.
            if WEIGHTS_FILE.fullmatch(file.name) and file.name not in names:
                file.unlink()
    return [folder / file.name for file in files]
