"""`zhsim score`."""

import typer

import zhsim

from ..io.language import gettext as _
from ..io.tables.grid import ReadOptions
from .console import use_utf8_output
from .options import Model, OutputTable, Pairs, Ray, reads_tables


@reads_tables
def score(
    pairs: Pairs,
    model: Model = None,
    output: OutputTable = None,
    ray: Ray = None,
    *,
    reading: ReadOptions,
) -> None:
    """Add a score and a label to each row of a table. After a kill, the same command resumes."""
    use_utf8_output()
    rows = zhsim.score(pairs, output, model, ray=ray, **reading)
    if output is not None:
        typer.echo(_("Wrote {rows:,} rows to {output}.").format(rows=rows, output=output), err=True)
