"""`zhsim overlap`."""

from pathlib import Path
from typing import Annotated

import typer

import zhsim

from ..io.language import gettext as _
from .console import use_utf8_output
from .options import Model, OutputTable


def overlap(
    documents: Annotated[list[Path], typer.Argument(metavar="DOCS", help="A folder of documents, or several files.")],
    against: Annotated[
        list[Path] | None, typer.Option(metavar="DOCS", help="Compare them with this library, and not with each other.")
    ] = None,
    ignore: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A template or a prompt, whose text never counts.")
    ] = None,
    output: OutputTable = None,
    html: Annotated[Path | None, typer.Option(help="Write a report in which each pair opens side by side.")] = None,
    model: Model = None,
) -> None:
    """Find the documents that share copied passages, most copied first."""
    use_utf8_output()
    pairs = zhsim.overlap(documents, against or None, ignore or None, output=output or "-", html=html, model=model)
    summary = _("Documents checked: %(documents)s. Pairs that share passages: %(pairs)s. Files not read: %(unread)s.")
    typer.echo(summary % {"documents": pairs.documents, "pairs": len(pairs), "unread": len(pairs.unreadable)}, err=True)
