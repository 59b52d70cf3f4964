"""`zhsim calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

import zhsim

from ..io.tables.grid import ReadOptions
from .console import print_metrics
from .options import AsJson, Model, Pairs, Precision, reads_tables


@reads_tables
def calibrate(
    pairs: Pairs,
    model: Model = None,
    precision: Precision = None,
    output: Annotated[
        Path | None, typer.Option(help="A new folder for a calibrated copy.", show_default="update the model's folder")
    ] = None,
    documents: Annotated[
        bool, typer.Option("--documents", help="PAIRS holds unlabelled documents: fit HierBert's statistics to them.")
    ] = False,
    as_json: AsJson = False,
    *,
    reading: ReadOptions,
) -> None:
    """Fit and store a model's threshold, and ERAMM's probabilities, on pairs that it was not trained on."""
    metrics = zhsim.calibrate(pairs, model, precision=precision, output=output, documents=documents, **reading)
    print_metrics(metrics, as_json)
