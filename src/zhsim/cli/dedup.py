"""`zhsim dedup`."""

from typing import Annotated, Any

import typer

from .console import hide_loading_bars, reporting_errors, use_utf8_output
from .options import Model, OutputTable, Ray, Reranker, Texts, Threshold
from .reading import reads_tables


@reads_tables
def dedup(
    texts: Texts,
    model: Model = None,
    reranker: Reranker = None,
    output: OutputTable = None,
    against: Annotated[
        str | None, typer.Option(metavar="TEXTS", help="Find the rows that duplicate this file's, and not each other.")
    ] = None,
    threshold: Threshold = None,
    ray: Ray = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Add to each row its cluster, the text that it duplicates, and their score."""
    with reporting_errors():
        hide_loading_bars()
        from ..retrieval import deduplication
        from ..tables.extending import STANDARD_OUTPUT

        use_utf8_output()
        target = output or STANDARD_OUTPUT
        members = deduplication.dedup(
            texts, target, model, reranker, against=against, threshold=threshold, ray=ray, **reading
        )
    duplicates = sum(member.duplicate_of is not None for member in members)
    typer.echo(f"{duplicates:,} of {len(members):,} rows are duplicates.", err=True)
