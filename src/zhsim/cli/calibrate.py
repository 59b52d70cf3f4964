"""`zhsim calibrate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .console import hide_loading_bars, reporting_errors
from .figures import print_figures
from .options import AsJson, Model, Pairs, Precision
from .reading import reads_tables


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
    reading: dict[str, Any],
) -> None:
    """Fit and store a model's threshold, and ERAMM's probabilities, on pairs that it was not trained on."""
    with reporting_errors():
        hide_loading_bars()
        from .. import calibration

        figures = calibration.calibrate(
            pairs, model, precision=precision, output=output, documents=documents, **reading
        )
    print_figures(figures, as_json)
