"""`zhsim push`."""

from pathlib import Path
from typing import Annotated

import typer

import zhsim

from .options import Endpoint


def push(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A checkpoint folder.")],
    repo: Annotated[str, typer.Argument(metavar="REPO", help="The Hub repository, as user/name.")],
    public: Annotated[bool, typer.Option("--public", help="Let anyone see it. It is private otherwise.")] = False,
    endpoint: Endpoint = None,
) -> None:
    """Upload a model's weights, tokenizer, code and card to the Hugging Face Hub, in one commit."""
    typer.echo(zhsim.push(model, repo, public=public, endpoint=endpoint))
