"""`zhsim export`."""

import json
from typing import Annotated, Any

import typer

from .console import hide_loading_bars, reporting_errors
from .options import AsJson, NamedModel, NewFolder
from .reading import reads_tables


@reads_tables
def export(
    model: NamedModel,
    output: NewFolder,
    int8: Annotated[bool, typer.Option("--int8", help="Smaller and faster, with scores that differ a little.")] = False,
    check: Annotated[str | None, typer.Option(metavar="PAIRS", help="Compare on your own pairs too.")] = None,
    as_json: AsJson = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Export a model to ONNX, for speed on a CPU. An export that disagrees with the model is refused."""
    with reporting_errors():
        hide_loading_bars()
        from .. import exporting
        from ..loading import or_default

        figures = exporting.export(or_default(model), output, int8=int8, check=check, **reading)
    typer.echo(json.dumps(figures) if as_json else output)
    summary = (
        "On {pairs} pairs, scores differ from the model's by {mean_difference:.4f} on average and at most "
        "{greatest_difference:.4f}. Labels changed: {changed_labels}."
    )
    typer.echo(summary.format(**figures), err=True)
