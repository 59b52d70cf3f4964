"""`zhsim search`."""

import json
import re
from typing import Annotated

import typer

import zhsim

from .console import use_utf8_output
from .options import AsJson, IndexFolder, Moved, Threshold

_SHOWN_CHARACTERS = 300


def search(
    index: IndexFolder,
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    top_k: Annotated[int, typer.Option(help="The most rows to give.", min=1)] = 5,
    threshold: Threshold = None,
    model: Moved = None,
    reranker: Moved = None,
    as_json: AsJson = False,
) -> None:
    """Find the rows of an index that match a text, or say "no match"."""
    from ..modeling.tokenization_zhsim import TextError

    try:
        opened = zhsim.Index(index, model, reranker)
        hits = opened.search(query, top_k, threshold=threshold)
    except TextError as error:
        raise ValueError(f"QUERY: {error.args[-1]}") from error
    if as_json:
        use_utf8_output()
        typer.echo(json.dumps(hits, ensure_ascii=False))
    for hit in [] if as_json else hits:
        typer.echo(f"{hit['score']:.4f} {_one_line(hit['text'])}")
        for name, value in hit["fields"].items():
            typer.echo(f"       {_one_line(name)}: {_one_line(value)}")
    if not hits:
        typer.echo("no match", err=as_json)
        for hit in opened.search(query, 1, threshold=0):
            nearest = f"The nearest row scores {hit['score']:.4f}: {_one_line(hit['text'])}"
            typer.echo(f"{nearest}\nTo accept it, lower --threshold.", err=True)


def _one_line(value: object) -> str:
    """With no control characters, which a terminal would act on."""
    text = re.sub(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", "" if value is None else str(value)).strip()
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"
