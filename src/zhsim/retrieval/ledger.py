"""The list of the files that an index's updates have made or may drop. Nothing else in its folder is ever deleted."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..outputs import not_ours

LEDGER = "update.log"

_HEADING = b"zhsim wrote the files below, and deletes those that index.json does not name.\n"


def read_ledger(folder: Path) -> set[str]:
    file = folder / LEDGER
    content = file.read_bytes() if file.exists() else b""
    if content and not content.startswith(_HEADING):
        raise not_ours(file)
    # A kill can tear the last line.
    return {Path(name).name for name in content.removeprefix(_HEADING).decode().split("\n")[:-1]}


def record(folder: Path, names: Iterable[str]) -> None:
    """Call it before the files are made, so that a kill leaves none unlisted."""
    with (folder / LEDGER).open("ab") as file:
        file.write((b"" if file.tell() else _HEADING) + "".join(f"{name}\n" for name in names).encode())
        file.flush()
        os.fsync(file.fileno())


def delete_recorded(folder: Path, but: set[str]) -> None:
    spare = [folder / name for name in read_ledger(folder) - but]
    for file in spare:
        with suppress(OSError):  # on Windows, a reader holds it until a later update
            file.unlink()
    if not any(map(Path.exists, spare)):
        (folder / LEDGER).unlink(missing_ok=True)
