"""`zhsim compare`."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from .console import hide_loading_bars, reporting_errors
from .options import AsJson, Model


def compare(
    a: Annotated[str, typer.Argument(help="The first text.")],
    b: Annotated[str, typer.Argument(help="The second text.")],
    model: Model = None,
    files: Annotated[bool, typer.Option("--files", help="A and B name plain text files.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score two texts from 0 to 1, and say whether they are similar."""
    with reporting_errors():
        from ..tables.text_files import read_text

        texts = [read_text(Path(value)) if files else value for value in (a, b)]
        hide_loading_bars()
        from ..loading import load
        from ..modeling.tokenization_zhsim import SIDES, TextError

        try:
            result = load(model)(*texts)
        except TextError as error:
            _, side, problem = error.args
            names = (a, b) if files else ("A", "B")
            raise ValueError(f"{names[SIDES.index(side)]}: {problem}") from error
    if not files and all(map(os.path.isfile, (a, b))):
        typer.echo("These are the names of files. To compare their contents, add --files.", err=True)
    typer.echo(json.dumps(result) if as_json else f"{result['score']:.4f} {result['label']}")
