"""`zhsim compare`."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from ..io.language import gettext as _
from .options import AsJson, Model


def compare(
    a: Annotated[str, typer.Argument(help="The first text.")],
    b: Annotated[str, typer.Argument(help="The second text.")],
    model: Model = None,
    files: Annotated[bool, typer.Option("--files", help="A and B name txt, Markdown, docx or PDF files.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="List the changes. In JSON, the alignment too.")] = False,
    html: Annotated[Path | None, typer.Option(help="Write a page with the changes and both texts.")] = None,
    output: Annotated[Path | None, typer.Option(help="Write the changes as .xlsx, a row each.")] = None,
    score: Annotated[
        bool | None,
        typer.Option(help="Score the whole texts.", show_default="unless a file has over 50,000 characters"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score two texts from 0 to 1, and find every change from the first to the second."""
    from ..comparison.comparing import ComparisonJob
    from ..comparison.labels import short_of_one
    from ..comparison.terminal import changes_table, summary
    from ..io.documents.blocks import Document

    if files:
        job = ComparisonJob.of_files(a, b, model)
    else:
        job, score = ComparisonJob([*map(Document.from_text, (a, b))], ("A", "B"), model), score is not False
        if all(map(os.path.isfile, (a, b))):
            typer.echo(_("These are the names of files. To compare their contents, add --files."), err=True)
    job.write(html, output)
    scores = job.scores(score, explain and as_json)
    if as_json:
        typer.echo(json.dumps({**scores, **({"changes": job.changes()} if files or explain or not score else {})}))
        return
    if scores:
        typer.echo(f"{short_of_one(scores['score'], 4):.4f} {scores['label']}")
        if explain and job.comparison.changes:
            typer.echo(_("The score says how near the subjects are, and not whether the words are the same."), err=True)
    if explain or not (scores or html or output):
        Console().print(changes_table(job.comparison, job.names))
    elif files or not scores:
        typer.echo(summary(job.comparison), err=True)
        if job.comparison.changes and not (html or output):
            typer.echo(_("To see the changes, add --explain or --html."), err=True)
