"""Atomic saves, which leave the earlier files whole when they fail, and pushes that are private by default."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from huggingface_hub import constants

from .checkpoint_files import WEIGHTS, WEIGHTS_FILE, WEIGHTS_INDEX, read_json

# Trainer's uploads skip names that start with an underscore, so what a killed save leaves is never pushed.
STAGING_PREFIX = "_staging-"
EARLIER_FILES = "earlier"  # in a staging folder, while its files take their place
_HUB_ARGUMENTS = ("repo_id", "commit_message", "private", "token", "create_pr", "endpoint")
_KEY_FILES = ("config.json", "tokenizer_config.json")  # nothing loads without them
HUB = "https://huggingface.co"

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def save_atomically(folder: str | os.PathLike, write: Callable[[str], object]) -> list[Path]:
    """Run `write(staging_folder)`, and move its files into `folder` only when all of them are on disk."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=folder) as staging:
        write(staging)
        return _move_files(Path(staging), Path(folder))


@contextmanager
def atomic_folder(folder: str | os.PathLike) -> Iterator[Path]:
    """Yield a staging folder whose files appear as `folder` once all are written. An existing one must be empty."""
    folder = Path(folder).resolve()
    exists = folder.exists()
    if exists and not is_empty_folder(folder):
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


def is_empty_folder(folder: Path) -> bool:
    """What a killed save left does not count."""
    return folder.is_dir() and all(path.name.startswith(STAGING_PREFIX) for path in folder.iterdir())


def _flush_to_disk(file: Path) -> None:
    with file.open("rb+") as handle:
        os.fsync(handle.fileno())


def _move_files(staging: Path, folder: Path) -> list[Path]:
    files = sorted(staging.iterdir(), key=lambda file: file.suffix == ".safetensors")
    for file in files:
        if file.suffix == ".safetensors":  # written for its owner alone, whatever the umask
            file.chmod(files[0].stat().st_mode)
        _flush_to_disk(file)
    names = [file.name for file in files]
    changed = [name for name in names if not _is_same(staging / name, folder / name)]
    stale = _earlier_weights(folder) - set(names) if any(map(WEIGHTS_FILE.fullmatch, names)) else set()
    if len(changed) > 1 or stale:
        _swap_files(staging, folder, changed, stale)
    elif changed:
        (staging / changed[0]).replace(folder / changed[0])
    return [folder / name for name in names]


def _swap_files(staging: Path, folder: Path, changed: list[str], stale: set[str]) -> None:
    """The key files leave first and come back last, so that a mix of two saves never loads. An error undoes it all."""
    keys = [name for name in _KEY_FILES if (staging / name).exists() or (folder / name).exists()]
    for name in keys:
        if not (staging / name).exists():
            shutil.copy(folder / name, staging)
            _flush_to_disk(staging / name)
    others = [name for name in changed if name not in keys]
    earlier = staging / EARLIER_FILES
    earlier.mkdir()
    moves = [(folder / name, earlier / name) for name in [*keys, *stale, *others] if (folder / name).is_file()]
    moves += [(staging / name, folder / name) for name in [*others, *reversed(keys)]]
    try:
        for source, target in moves:
            source.replace(target)
    finally:
        if moves[-1][0].exists():
            for source, target in reversed(moves):
                if not source.exists():
                    target.replace(source)


def _is_same(new: Path, old: Path) -> bool:
    return old.is_file() and filecmp.cmp(new, old, shallow=False)


def _earlier_weights(folder: Path) -> set[str]:
    """What would be loaded in place of new weights that are sharded otherwise."""
    names = {WEIGHTS, WEIGHTS_INDEX}
    with suppress(OSError):
        names |= set(filter(WEIGHTS_FILE.fullmatch, read_json(folder / WEIGHTS_INDEX)["weight_map"].values()))
    return {name for name in names if (folder / name).is_file()}


def push_endpoint(named: str | None) -> str:
    """The Hub to push to. HF_ENDPOINT alone cannot choose it, as it usually names a mirror that a stranger runs."""
    if named is None and constants.ENDPOINT != HUB:
        raise ValueError(
            f"HF_ENDPOINT is {constants.ENDPOINT}, and a push there would hand it your token and the model. Name the "
            f"endpoint to push to: {HUB} for Hugging Face, or your own Hub's. Use `endpoint`."
        )
    return (named or HUB).rstrip("/")


class SafeSaveMixin:
    """Goes before a transformers class that has `save_pretrained` and `push_to_hub`."""

    def _save(self, folder: str | os.PathLike, write: Callable[..., object], **kwargs: Any) -> list[Path]:
        """`kwargs` are those of `save_pretrained`. They go to `write`, but for a push, which follows the save."""
        push = kwargs.pop("push_to_hub", False)
        hub_arguments = {name: kwargs.pop(name) for name in _HUB_ARGUMENTS if name in kwargs}
        saved = save_atomically(folder, lambda staging: write(staging, **kwargs))
        if push:
            self.push_to_hub(hub_arguments.pop("repo_id", Path(folder).name), **hub_arguments)
        return saved

    def push_to_hub(
        self, repo_id: str, *, private: bool | None = None, endpoint: str | None = None, **kwargs: Any
    ) -> str:
        """As in transformers, but a new repository is private unless `private` is False.

        transformers pushes to HF_ENDPOINT. If that is another machine than Hugging Face's, `endpoint` must name it too.
        """
        is_local = endpoint is None and urlparse(constants.ENDPOINT).hostname in _THIS_MACHINE
        if not is_local and push_endpoint(endpoint) != constants.ENDPOINT:
            raise ValueError(f"transformers pushes to {constants.ENDPOINT}. Set HF_ENDPOINT to {endpoint}.")
        return super().push_to_hub(repo_id, private=private is not False, **kwargs)  # type: ignore[misc]
