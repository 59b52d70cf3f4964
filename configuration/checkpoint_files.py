"""The files of a checkpoint, and errors that name a damaged one."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

WEIGHTS, WEIGHTS_INDEX = "model.safetensors", "model.safetensors.index.json"
WEIGHTS_FILE = re.compile(r"model(-\d{5}-of-\d{5})?\.safetensors(\.index\.json)?")
_HUB_ARGUMENTS = ("cache_dir", "local_files_only", "revision", "subfolder", "token")

_JSON_FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "normalization.json", WEIGHTS_INDEX)
# Formats 1 and 2 had these settings. A new checkpoint cannot, and an old one that has one switched on keeps its scores.
_RETIRED_SETTINGS = ("weigh_by_rarity", "passage_characters")


def find_file(checkpoint: str | os.PathLike, name: str, arguments: dict[str, Any]) -> Path | None:
    """A file of a folder or a Hub repository. `arguments` are those of `from_pretrained`."""
    hub_arguments = {key: arguments[key] for key in _HUB_ARGUMENTS if key in arguments}
    file = cached_file(checkpoint, name, _raise_exceptions_for_missing_entries=False, **hub_arguments)
    return Path(file) if file else None


def read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        raise OSError(f"{file} is damaged or incomplete ({error}). Copy or download it again.") from error


@contextmanager
def naming_damaged_json(checkpoint: str | os.PathLike, arguments: dict[str, Any]) -> Iterator[None]:
    """The libraries' own errors about JSON name no file, and some have no class of their own."""
    try:
        yield
    except Exception:
        for name in _JSON_FILES:
            try:
                file = find_file(checkpoint, name, arguments | {"local_files_only": True})
            except (OSError, ValueError):  # it was never downloaded
                continue
            if file:
                read_json(file)
        raise


def without_idle_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Saved settings, less the retired ones that are switched off."""
    return {name: value for name, value in settings.items() if value or name not in _RETIRED_SETTINGS}
