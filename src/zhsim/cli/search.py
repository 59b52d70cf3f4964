"""`zhsim search`."""

from typing import Annotated

import typer

import zhsim

from ..io.language import gettext as _
from ..io.tables.columns import find_wordings
from .console import one_line, print_json
from .options import AsJson, IndexFolder, Moved, Threshold


def search(
    index: IndexFolder,
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    top_k: Annotated[int, typer.Option(help="The most entries to give.", min=1)] = 5,
    threshold: Threshold = None,
    model: Moved = None,
    reranker: Moved = None,
    as_json: AsJson = False,
) -> None:
    """Find the entries of an index that match a text, or say "no match"."""
    from ..modeling.tokenization_zhsim import TextError

    try:
        opened = zhsim.Index(index, model, reranker)
        hits = opened.search(query, top_k, threshold=threshold)
    except TextError as error:
        raise ValueError(f"QUERY: {error.args[-1]}") from error
    if as_json:
        print_json(hits)
    for hit in [] if as_json else hits:
        typer.echo(f"{hit['score']:.4f} {one_line(hit['text'])}")
        matched = {_("matched"): hit["matched"]} if hit["matched"] != hit["text"] else {}
        for name, value in (matched | hit["fields"]).items():
            if one_line(value) and not find_wordings([name], -1):
                typer.echo(f"       {one_line(name)}: {one_line(value)}")
    if not hits:
        typer.echo("no match", err=as_json)
        for hit in opened.search(query, 1, threshold=0):
            nearest = _("The nearest entry has a confidence of {score:.4f}: {text}")
            typer.echo(nearest.format(score=hit["score"], text=one_line(hit["text"])), err=True)
