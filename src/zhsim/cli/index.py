"""`zhsim index`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .console import hide_loading_bars, reporting_errors
from .options import Model, Ray, Reranker, Texts
from .reading import reads_tables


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
    reading: dict[str, Any],
) -> None:
    """Build or update an index of texts, for `zhsim search`. Rows keep their other columns."""
    with reporting_errors():
        if add + remove + replace > 1 or (by != "text" and not remove):
            raise ValueError("Give only one of --add, --remove and --replace, and --by only with --remove.")
        if no_reranker and (reranker or not replace):
            raise ValueError("Give --no-reranker only with --replace, and without --reranker.")
        hide_loading_bars()
        from ..retrieval import indexing
        from ..tables.reader import read_texts

        if not (add or remove):
            built = indexing.index(
                texts, output, model, False if no_reranker else reranker, replace=replace, ray=ray, **reading
            )
        elif add:
            built = indexing.Index(output, model, reranker)
            typer.echo(f"Added {len(built.add(texts, ray=ray, **reading)):,} rows.", err=True)
        else:
            is_table = by != "text" and Path(texts).suffix.lower() not in ("", ".txt")
            values = read_texts(texts, **({"text_column": by} if is_table else {}) | reading)["text"]
            built = indexing.Index(output, model, reranker)
            typer.echo(f"Removed {built.remove(values, by):,} rows.", err=True)
    typer.echo(f"{output} has {len(built):,} rows.", err=True)
