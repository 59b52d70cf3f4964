"""`zhsim score`."""

from typing import Any

import typer

from .console import hide_loading_bars, reporting_errors, use_utf8_output
from .options import Model, OutputTable, Pairs, Ray
from .reading import reads_tables


@reads_tables
def score(
    pairs: Pairs,
    model: Model = None,
    output: OutputTable = None,
    ray: Ray = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Add a score and a label to each row of a table. After a kill, the same command resumes."""
    with reporting_errors():
        hide_loading_bars()
        from .. import scoring

        use_utf8_output()
        rows = scoring.score(pairs, output, model, ray=ray, **reading)
    if output is not None:
        typer.echo(f"Wrote {rows:,} rows to {output}.", err=True)
