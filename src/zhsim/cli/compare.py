"""`zhsim compare`."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from .options import AsJson, Model


def compare(
    a: Annotated[str, typer.Argument(help="The first text.")],
    b: Annotated[str, typer.Argument(help="The second text.")],
    model: Model = None,
    files: Annotated[bool, typer.Option("--files", help="A and B name txt, Markdown, docx or PDF files.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show which parts match.")] = False,
    html: Annotated[Path | None, typer.Option(help="Write a page with the texts side by side.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score two texts from 0 to 1, and say whether they are similar."""
    names = (Path(a).name, Path(b).name) if files and Path(a).name != Path(b).name else (a, b) if files else ("A", "B")
    from ..io.documents import read_document

    texts = (read_document(a), read_document(b)) if files else (a, b)
    from ..comparison.page import comparison_page
    from ..comparison.pieces import short_of_one
    from ..io.outputs import atomic_file, check_output
    from ..modeling.tokenization_zhsim import SIDES, TextError
    from ..runtime.loading import load

    if html is not None:
        check_output(html, *((Path(a), Path(b)) if files else ()))
    try:
        result = load(model)(*texts, explain=explain or html is not None)
    except TextError as error:
        _, side, problem = error.args
        raise ValueError(f"{((a, b) if files else names)[SIDES.index(side)]}: {problem}") from error
    if html is not None:
        with atomic_file(html) as staged:
            staged.write_text(comparison_page(*texts, result, names), encoding="utf-8", errors="replace")
    if not files and all(map(os.path.isfile, (a, b))):
        typer.echo("These are the names of files. To compare their contents, add --files.", err=True)
    if as_json:
        typer.echo(json.dumps(result if explain else {key: result[key] for key in ("score", "label")}))
        return
    typer.echo(f"{short_of_one(result['score'], 4):.4f} {result['label']}")
    if explain:
        from rich.console import Console

        from ..comparison.terminal import comparison_table

        Console().print(comparison_table(texts, result, names))
