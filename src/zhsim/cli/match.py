"""`zhsim match`."""

from typing import Any

import typer

from .console import hide_loading_bars, reporting_errors, use_utf8_output
from .options import IndexFolder, Moved, OutputTable, Texts, Threshold
from .reading import reads_tables


@reads_tables
def match(
    index: IndexFolder,
    texts: Texts,
    output: OutputTable = None,
    threshold: Threshold = None,
    model: Moved = None,
    reranker: Moved = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Add to each row of a table its best match in an index, with that one's answer and other columns."""
    with reporting_errors():
        hide_loading_bars()
        from ..retrieval import matching
        from ..retrieval.indexing import Index
        from ..tables.extending import STANDARD_OUTPUT

        use_utf8_output()
        opened = Index(index, model, reranker)
        best = matching.match(opened, texts, output or STANDARD_OUTPUT, threshold=threshold, **reading)
    typer.echo(f"{len(best) - best.count(None):,} of {len(best):,} rows have a match.", err=True)
