"""`zhsim index`."""

from pathlib import Path
from typing import Annotated

import typer

import zhsim

from ..io.language import gettext as _
from ..io.tables.grid import ReadOptions
from .options import Model, Ray, Reranker, Texts, reads_tables


@reads_tables
def index(
    texts: Texts,
    output: Annotated[Path, typer.Option(metavar="INDEX", help="The index's folder.")],
    model: Model = None,
    reranker: Reranker = None,
    add: Annotated[bool, typer.Option("--add", help="Add the rows to an existing index.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the rows that have these texts.")] = False,
    by: Annotated[
        str, typer.Option(metavar="COLUMN", help="With --remove: match this column, such as id, and not the text.")
    ] = "text",
    replace: Annotated[bool, typer.Option("--replace", help="Build an index again, with its models.")] = False,
    no_reranker: Annotated[bool, typer.Option("--no-reranker", help="With --replace: drop its reranker.")] = False,
    ray: Ray = None,
    *,
    reading: ReadOptions,
) -> None:
    """Build or update an index of an FAQ or of texts, for `zhsim search`. Rows keep their other columns."""
    if add + remove + replace > 1 or (by != "text" and not remove):
        raise ValueError("Give only one of --add, --remove and --replace, and --by only with --remove.")
    if no_reranker and (reranker or not replace):
        raise ValueError("Give --no-reranker only with --replace, and without --reranker.")

    if not (add or remove):
        built = zhsim.index(
            texts, output, model, False if no_reranker else reranker, replace=replace, ray=ray, **reading
        )
    elif add:
        from ..search.bank import Bank

        rows = Bank.read(texts, reading)  # before the models are loaded
        built = zhsim.Index(output, model, reranker)
        typer.echo(_("Added {:,} rows.").format(len(built.add(rows, ray=ray))), err=True)
    else:
        if by != "text" and Path(texts).suffix.lower() not in ("", ".txt"):
            reading.setdefault("text_column", by)
        values = zhsim.read_texts(texts, **reading)["text"]
        built = zhsim.Index(output, model, reranker)
        typer.echo(_("Removed {:,} rows.").format(built.remove(values, by)), err=True)
    summary = _("{index} has {rows:,} rows.")
    if built.searcher().entries.is_faq:
        summary = _("{index} has {rows:,} rows: {entries:,} entries, {questions:,} questions.")
    counts = {"rows": len(built), "entries": built.entry_count, "questions": built.question_count}
    typer.echo(summary.format(index=output, **counts), err=True)
