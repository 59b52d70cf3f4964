"""`zhsim serve`."""

from pathlib import Path
from typing import Annotated

import typer

import zhsim

from ..serving import HOST, MAX_BODY_BYTES, MAX_QUEUE, PORT


def serve(
    model: Annotated[
        str | None,
        typer.Option(help="Embeds texts and scores pairs.", show_default="the index's, or the default model"),
    ] = None,
    reranker: Annotated[
        str | None, typer.Option(help="A trained ERAMM that scores pairs instead.", show_default="the index's")
    ] = None,
    index: Annotated[Path | None, typer.Option(help="An index, for /search.")] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = HOST,
    port: Annotated[int, typer.Option(min=0, max=65535)] = PORT,
    api_key: Annotated[
        str | None,
        typer.Option(envvar="ZHSIM_API_KEY", help="Demand it as a Bearer token, and to sign in to the page."),
    ] = None,
    max_body_bytes: Annotated[int, typer.Option(help="A larger request gets 413.", min=1)] = MAX_BODY_BYTES,
    max_queue: Annotated[
        int, typer.Option(help="With this many requests waiting, the next gets 429.", min=1)
    ] = MAX_QUEUE,
    page: Annotated[bool, typer.Option(help="Serve a page to compare, search and de-duplicate.")] = True,
) -> None:
    """Serve a model over HTTP, with a page for a browser."""
    limits = {"max_body_bytes": max_body_bytes, "max_queue": max_queue}
    zhsim.serve(model, index, reranker=reranker, host=host, port=port, api_key=api_key, page=page, **limits)
