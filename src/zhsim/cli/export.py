"""`zhsim export`."""

import json
from typing import Annotated

import typer

import zhsim

from ..io.tables.grid import ReadOptions
from .options import AsJson, NamedModel, NewFolder, reads_tables


@reads_tables
def export(
    model: NamedModel,
    output: NewFolder,
    int8: Annotated[bool, typer.Option("--int8", help="Smaller and faster, with scores that differ a little.")] = False,
    check: Annotated[str | None, typer.Option(metavar="PAIRS", help="Compare on your own pairs too.")] = None,
    as_json: AsJson = False,
    *,
    reading: ReadOptions,
) -> None:
    """Export a model to ONNX, for speed on a CPU. An export that disagrees with the model is refused."""
    from ..runtime.loading import or_default

    metrics = zhsim.export(or_default(model), output, int8=int8, check=check, **reading)
    typer.echo(json.dumps(metrics) if as_json else output)
    summary = (
        "On {pairs} pairs, scores differ from the model's by {mean_difference:.4f} on average and at most "
        "{greatest_difference:.4f}. Labels changed: {changed_labels}."
    )
    typer.echo(summary.format(**metrics), err=True)
