"""`zhsim dedup`."""

from typing import Annotated

import typer

import zhsim

from ..io.language import gettext as _
from ..io.tables.grid import ReadOptions
from .console import use_utf8_output
from .options import Model, OutputTable, Ray, Texts, reads_tables


@reads_tables
def dedup(
    texts: Texts,
    model: Model = None,
    reranker: Annotated[
        str | None, typer.Option(help="A trained ERAMM. The rewordings that it confirms are merged too.")
    ] = None,
    output: OutputTable = None,
    against: Annotated[
        str | None, typer.Option(metavar="TEXTS", help="Find the rows that duplicate this file's, and not each other.")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(help="Merge the rewordings with at least this score too.", show_default="the reranker's, or none"),
    ] = None,
    ray: Ray = None,
    *,
    reading: ReadOptions,
) -> None:
    """Mark the rows that are safe to delete, and the near ones that a person should look at."""
    use_utf8_output()
    target = output or "-"
    result = zhsim.dedup(texts, target, model, reranker, against=against, threshold=threshold, ray=ray, **reading)
    summary = _("%(duplicates)s of %(rows)s rows are duplicates, and %(to_review)s are to review.")
    typer.echo(summary % {name: f"{count:,}" for name, count in result.summary._asdict().items()}, err=True)
    if conflicts := result.summary.conflicts:
        typer.echo(
            _("Rows that ask the same as another and have a different answer: {:,}.").format(conflicts), err=True
        )
