"""`zhsim score`."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from .console import hide_loading_bars, reporting_errors
from .options import Model, Pairs
from .reading import reads_tables


@reads_tables
def score(
    pairs: Pairs,
    model: Model = None,
    output: Annotated[
        Path | None,
        typer.Option(
            help="A .csv, .tsv, .xlsx, .jsonl, .json or .parquet file.", show_default="JSON Lines on standard output"
        ),
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Add a score and a label to each row of a table. After a kill, the same command resumes."""
    with reporting_errors():
        hide_loading_bars()
        from .. import scoring

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # JSON is UTF-8 in any locale
        rows = scoring.score(pairs, output, model, **reading)
    if output is not None:
        typer.echo(f"Wrote {rows:,} rows to {output}.", err=True)
