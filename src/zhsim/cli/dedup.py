"""`zhsim dedup`."""

from typing import Annotated

import typer

import zhsim

from ..io.tables.grid import ReadOptions
from .console import use_utf8_output
from .options import Model, OutputTable, Ray, Reranker, Texts, Threshold, reads_tables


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
    reading: ReadOptions,
) -> None:
    """Add to each row its cluster, the text that it duplicates, and their score."""
    use_utf8_output()
    target = output or "-"
    members = zhsim.dedup(texts, target, model, reranker, against=against, threshold=threshold, ray=ray, **reading)
    duplicates = sum(member.duplicate_of is not None for member in members)
    typer.echo(f"{duplicates:,} of {len(members):,} rows are duplicates.", err=True)
