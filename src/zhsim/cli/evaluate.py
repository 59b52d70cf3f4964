"""`zhsim evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .console import hide_loading_bars, reporting_errors
from .figures import print_figures
from .options import AsJson, Model, Pairs
from .reading import reads_tables


@reads_tables
def evaluate(
    pairs: Pairs,
    model: Model = None,
    as_json: AsJson = False,
    html: Annotated[Path | None, typer.Option(help="Write a report with the curves and the worst mistakes.")] = None,
    card: Annotated[bool, typer.Option("--card", help="Add the figures to the model's card.")] = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Measure a model on labelled pairs."""
    with reporting_errors():
        hide_loading_bars()
        from .. import evaluation

        print_figures(evaluation.evaluate(pairs, model, html=html, card=card, **reading), as_json)
