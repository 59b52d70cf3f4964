"""Sends a checkpoint to the Hugging Face Hub."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.utils import httpx, validate_repo_id

from .configuration.staged_save import WEIGHTS_FILE
from .loading import load
from .model_cards import write_hub_card


def push(model: str | os.PathLike, repo: str, *, public: bool = False, token: str | None = None) -> str:
    """Upload a checkpoint's weights, tokenizer, code, card and licence in one commit, and return the repository's URL.

    Nothing else in the folder is sent.

    Args:
        model: A checkpoint folder.
        repo: `user/name`. It is created if need be.
        public: Let anyone see it. Otherwise it is private, and one that is public already is refused.
        token: A Hub token with write access. By default, that of `hf auth login` or `HF_TOKEN`.
    """
    validate_repo_id(repo)
    source = Path(model)
    if not source.is_dir():
        raise FileNotFoundError(f"{model} is not a checkpoint folder.")
    pipe, api = load(source, device="cpu"), HfApi(token=token)
    if not (token or get_token()):
        raise PermissionError("Pushing needs a Hub token with write access. Run `hf auth login`, or set HF_TOKEN.")
    try:
        url = api.create_repo(repo, private=not public, exist_ok=True)
    except httpx.TransportError as error:
        raise ConnectionError(
            f"Cannot reach the Hub at {api.endpoint} ({error}). HF_ENDPOINT names another."
        ) from error
    existing = api.model_info(url.repo_id)
    if existing.private is False and not public:
        raise ValueError(f"{url.repo_id} is public. Pass --public to push to it, or choose another name.")
    with tempfile.TemporaryDirectory(prefix="zhsim-") as staging:
        pipe.save_pretrained(staging)
        write_hub_card(source, Path(staging), pipe.model.config, url.repo_id)
        for licence in source.glob("LICEN[CS]E*"):
            shutil.copy(licence, staging)
        files = {file.name: file for file in Path(staging).iterdir()}
        # Weights from an earlier push with other shards would be loaded in place of the new ones.
        earlier = {file.rfilename for file in existing.siblings or []} - set(files)
        operations: list[Any] = [
            *(CommitOperationDelete(name) for name in earlier if WEIGHTS_FILE.fullmatch(name)),
            *(CommitOperationAdd(name, file) for name, file in files.items()),
        ]
        api.create_commit(url.repo_id, operations, commit_message="Upload with zhsim")
    if public and existing.private:
        api.update_repo_settings(url.repo_id, private=False)
    return str(url)
