"""Writes a command's output so that no input, earlier output or file of the user's is lost."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

MANIFEST = "index.json"

_MODEL_FILE = re.compile(
    r"README\.md|.*\.(py|safetensors|safetensors\.index\.json|onnx|onnx\.data)"
    r"|(config|modules|normalization|sentence_bert_config|tokenizer|tokenizer_config)\.json"
)


def check_output(output: Path, *sources: object) -> None:
    """Refuse, before any work, an output that cannot be written, or that would replace an input.

    `sources` are the files and folders of texts. A model or an index is known by what it records, and so is safe
    however the command came by it.
    """
    if output.is_dir():
        raise IsADirectoryError(f"{output} is a folder. Name a file.")
    if output.exists():
        stat = output.stat()
        if any(os.path.samestat(stat, other) for source in sources for other in _stats(source)):
            raise ValueError(f"{output} is the input. Choose another name for the output.")
        if owner := _owner(output) or _owner(output.resolve()):
            raise ValueError(f"{output} is part of {owner}. Choose another name for the output.")
    output.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(output.parent, os.W_OK):
        raise PermissionError(f"{output.parent} is a folder that cannot be written to.")


def read_record(file: Path, *keys: str) -> dict[str, Any] | None:
    """The JSON object in `file`, if it has these keys. That, and not its name, makes it a record of zhsim's."""
    try:
        record = json.loads(file.read_bytes())
    except OSError, ValueError:
        return None
    return record if isinstance(record, dict) and record.keys() >= set(keys) else None


def read_manifest(folder: Path) -> dict[str, Any] | None:
    return read_record(folder / MANIFEST, "format_version", "next_row", "models", "shards")


def shard_files(manifest: dict[str, Any] | None) -> set[str]:
    return {Path(name).name for shard in manifest["shards"] for name in shard["files"]} if manifest else set()


def lock_at(file: Path) -> FileLock:
    """A lock file is empty, so one with content is someone else's."""
    if file.exists() and file.stat().st_size:
        raise not_ours(file)
    return FileLock(file)


def not_ours(file: Path) -> FileExistsError:
    return FileExistsError(f"{file} is not zhsim's, and zhsim needs that name. Move it, or choose another output.")


@contextmanager
def atomic_file(output: Path) -> Iterator[Path]:
    """Yield a path to write. Once the block ends, it takes the place of `output` in one rename."""
    target = output.resolve()
    with tempfile.TemporaryDirectory(prefix="_staging-", dir=target.parent) as folder:
        staged = Path(folder, output.name)
        yield staged
        flush_to_disk(staged)
        if target.exists():
            staged.chmod(target.stat().st_mode)
        staged.replace(target)


def flush_to_disk(file: Path) -> None:
    with file.open("rb+") as handle:
        os.fsync(handle.fileno())


def _stats(source: object) -> Iterator[os.stat_result]:
    if isinstance(source, str) and source == "-":
        yield os.fstat(0)
    elif isinstance(source, str | os.PathLike):
        yield from (file.stat() for file in (Path(source), *Path(source).rglob("*")) if file.exists())


def _owner(file: Path) -> str | None:
    if (manifest := read_manifest(file.parent)) and file.name in {MANIFEST, *shard_files(manifest)}:
        return f"the index in {file.parent}"
    if _MODEL_FILE.fullmatch(file.name) and read_record(file.parent / "config.json", "model_type"):
        return f"the model in {file.parent}"
    return None
