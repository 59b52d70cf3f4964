"""`zhsim evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import zhsim

from ..io.tables.grid import ReadOptions
from .console import print_metrics
from .options import AsJson, Model, OnIndex, Pairs, reads_tables


@reads_tables
def evaluate(
    pairs: Pairs,
    model: Model = None,
    index: OnIndex = None,
    as_json: AsJson = False,
    html: Annotated[Path | None, typer.Option(help="Write a report with the curves and the worst mistakes.")] = None,
    card: Annotated[bool, typer.Option("--card", help="Add the metrics to the model's card.")] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Measure a model on labelled pairs, or an index on labelled queries."""
    print_metrics(zhsim.evaluate(pairs, model, index=index, html=html, card=card, **reading), as_json)
