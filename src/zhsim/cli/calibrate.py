"""`zhsim calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

import zhsim

from ..io.tables.grid import ReadOptions
from .console import print_metrics
from .options import AsJson, Model, OnIndex, Pairs, Precision, reads_tables


@reads_tables
def calibrate(
    pairs: Pairs,
    model: Model = None,
    index: OnIndex = None,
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
    """Fit and store a model's threshold on pairs that it was not trained on, or an index's on labelled queries."""
    metrics = zhsim.calibrate(
        pairs, model, index=index, precision=precision, output=output, documents=documents, **reading
    )
    print_metrics(metrics, as_json)
