"""The model that is used when none is named: HierBert over multilingual MiniLM, built on first use and cached."""

import hashlib
import sys
from pathlib import Path

from filelock import FileLock
from huggingface_hub import cached_assets_path, constants

from .configuration.configuration_base import FORMAT_VERSION
from .convert import from_backbone
from .convert.architectures import find_recipe


def default_checkpoint() -> Path:
    """The default model's folder, in the Hugging Face cache. Only the first call needs the network."""
    _, recipe = find_recipe("hierbert", preset=None)
    # A release that changes the recipe builds beside the old folder, which an older install may still be using.
    digest = hashlib.sha256(repr((FORMAT_VERSION, recipe)).encode()).hexdigest()[:12]
    folder = cached_assets_path("zhsim", "default-model", "checkpoints", assets_dir=constants.HF_ASSETS_CACHE) / digest
    if (folder / "config.json").exists():  # with no lock, so that a read-only cache works
        return folder
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "config.json").exists():
            print(f"Building the default model from {recipe.backbone}. This happens once.", file=sys.stderr)
            from_backbone("hierbert", folder)
    return folder
