"""Sends a checkpoint to the Hugging Face Hub."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.utils import httpx, validate_repo_id

from ..configuration.checkpoint_files import WEIGHTS_FILE
from ..configuration.saving import push_endpoint
from ..model_cards.card import write_hub_card
from .loading import load

_LICENCE = re.compile(r"LICEN[CS]E(\.md|\.txt)?")


def push(
    model: str | os.PathLike, repo: str, *, public: bool = False, token: str | None = None, endpoint: str | None = None
) -> str:
    """Upload a checkpoint's weights, tokenizer, code, card and licence in one commit, and return the repository's URL.

    Nothing else in the folder is sent.

    Args:
        model: A checkpoint folder.
        repo: `user/name`. It is created if need be.
        public: Let anyone see it. A repository that exists must be public, or private, already.
        token: A Hub token with write access. By default, that of `hf auth login` or `HF_TOKEN`.
        endpoint: The Hub's address. It must be given where HF_ENDPOINT names another than Hugging Face's.
    """
    validate_repo_id(repo)
    source, api = Path(model), HfApi(push_endpoint(endpoint), token)
    if not source.is_dir():
        raise FileNotFoundError(f"{model} is not a checkpoint folder.")
    pipe = load(source, device="cpu")
    if not (token or get_token()):
        raise PermissionError("Pushing needs a Hub token with write access. Run `hf auth login`, or set HF_TOKEN.")
    try:
        url = api.create_repo(repo, private=not public, exist_ok=True)
    except httpx.TransportError as error:
        raise ConnectionError(f"Cannot reach the Hub at {api.endpoint} ({error}).") from error
    existing = api.model_info(url.repo_id)
    if existing.private is False and not public:
        raise ValueError(f"{url.repo_id} is public. Pass `public=True` to push to it, or choose another name.")
    if existing.private and public:
        raise ValueError(
            f"{url.repo_id} is private, and making it public would expose all of its files and its history. Push to a "
            "new name, or make it public in its settings on the Hub."
        )
    earlier = {file.rfilename for file in existing.siblings or []}
    with tempfile.TemporaryDirectory(prefix="zhsim-") as staging, tempfile.TemporaryDirectory() as cache:
        pipe.save_pretrained(staging)
        on_hub = None
        if "README.md" in earlier:
            on_hub = Path(api.hf_hub_download(url.repo_id, "README.md", revision=existing.sha, cache_dir=cache))
        write_hub_card(source, Path(staging), pipe.model.config, url.repo_id, on_hub)
        for licence in (file for file in source.iterdir() if _LICENCE.fullmatch(file.name) and file.is_file()):
            shutil.copy(licence, staging)
        files = {file.name: file for file in Path(staging).iterdir()}
        # Weights from an earlier push with other shards would be loaded in place of the new ones.
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationDelete(name) for name in earlier - set(files) if WEIGHTS_FILE.fullmatch(name)),
            *(CommitOperationAdd(name, file) for name, file in files.items()),
        ]
        # With the parent named, the Hub refuses the commit if the card was edited meanwhile.
        api.create_commit(url.repo_id, operations, commit_message="Upload with zhsim", parent_commit=existing.sha)
    return str(url)
