"""Where a push may go, and who may see it."""

from typing import Any
from urllib.parse import urlparse

from huggingface_hub import constants

HUB = "https://huggingface.co"

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def push_endpoint(named: str | None) -> str:
    """The Hub to push to. HF_ENDPOINT alone cannot choose it, as it usually names a mirror that a stranger runs."""
    if named is None and constants.ENDPOINT != HUB:
        raise ValueError(
            f"HF_ENDPOINT is {constants.ENDPOINT}, and a push there would hand it your token and the model. Name the "
            f"endpoint to push to: {HUB} for Hugging Face, or your own Hub's. Use --endpoint, or endpoint= in Python."
        )
    return (named or HUB).rstrip("/")


class PrivatePushMixin:
    """Goes before a transformers class that has `push_to_hub`."""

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
