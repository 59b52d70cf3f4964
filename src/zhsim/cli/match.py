"""`zhsim match`."""

import typer

import zhsim

from ..io.language import gettext as _
from ..io.tables.grid import ReadOptions
from .console import use_utf8_output
from .options import IndexFolder, Moved, OutputTable, Texts, Threshold, reads_tables


@reads_tables
def match(
    index: IndexFolder,
    texts: Texts,
    output: OutputTable = None,
    threshold: Threshold = None,
    model: Moved = None,
    reranker: Moved = None,
    *,
    reading: ReadOptions,
) -> None:
    """Add to each row of a table its best match in an index, with that one's answer and other columns."""
    use_utf8_output()
    best = zhsim.match(index, texts, output or "-", threshold=threshold, model=model, reranker=reranker, **reading)
    typer.echo(_("{:,} of {:,} rows have a match.").format(len(best) - best.count(None), len(best)), err=True)
