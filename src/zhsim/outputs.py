"""Writes a command's output file so that neither its input nor an earlier output is lost."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .configuration.staged_save import STAGING_PREFIX, flush_to_disk


def check_output(output: Path, source: object) -> None:
    """Refuse, before any work, an output that is the input or that cannot be written."""
    if output.is_dir():
        raise IsADirectoryError(f"{output} is a folder. Name a file.")
    if output.exists() and (input_stat := _stat(source)) and os.path.samestat(output.stat(), input_stat):
        raise ValueError(f"{output} is the input. Choose another name for the output.")
    output.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(output.parent, os.W_OK):
        raise PermissionError(f"{output.parent} is a folder that cannot be written to.")


@contextmanager
def replacing(output: Path) -> Iterator[Path]:
    """Yield a path to write. Once it is whole, it takes the place of `output`."""
    target = output.resolve()
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=target.parent) as folder:
        staged = Path(folder, output.name)
        yield staged
        flush_to_disk(staged)
        if target.exists():
            staged.chmod(target.stat().st_mode)
        staged.replace(target)


def _stat(source: object) -> os.stat_result | None:
    if not isinstance(source, str | os.PathLike):
        return None
    if source == "-":
        return os.fstat(0)
    return Path(source).stat() if Path(source).exists() else None
