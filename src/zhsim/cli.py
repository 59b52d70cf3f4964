"""The `zhsim` command. Results go to standard output, and messages to standard error.

Commands import what they need when they run, so that `--help` does not load torch.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from safetensors import SafetensorError

app = typer.Typer(
    help="Chinese text similarity for short questions and long documents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
def compare(
    a: Annotated[str, typer.Argument(help="The first text.")],
    b: Annotated[str, typer.Argument(help="The second text.")],
    model: Annotated[
        str | None, typer.Option(help="A checkpoint folder or Hub repository.", show_default="the default model")
    ] = None,
    files: Annotated[bool, typer.Option("--files", help="A and B name plain text files.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Score two texts from 0 to 1, and say whether they are similar."""
    with _reporting_errors():
        from .text_files import read_text

        texts = [read_text(Path(value)) if files else value for value in (a, b)]
        _hide_loading_bars()
        from .loading import load
        from .modeling.tokenization_zhsim import SIDES, TextError

        try:
            result = load(model)(*texts)
        except TextError as error:
            _, side, problem = error.args
            names = (a, b) if files else ("A", "B")
            raise ValueError(f"{names[SIDES.index(side)]}: {problem}") from error
    if not files and all(map(os.path.isfile, (a, b))):
        typer.echo("These are the names of files. To compare their contents, add --files.", err=True)
    typer.echo(json.dumps(result) if as_json else f"{result['score']:.4f} {result['label']}")


@app.command()
def init(
    architecture: Annotated[str, typer.Argument(metavar="ARCH", help="eramm for short pairs, hierbert for documents.")],
    output: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")],
    backbone: Annotated[
        str | None, typer.Option(help="An encoder's Hub repository or folder.", show_default="the architecture's")
    ] = None,
    layers: Annotated[int | None, typer.Option(help="Keep only the backbone's first layers.", min=1)] = None,
    preset: Annotated[str | None, typer.Option(help="'paper' for the paper's backbone and settings.")] = None,
) -> None:
    """Make a checkpoint from a pretrained backbone."""
    with _reporting_errors():
        _hide_loading_bars()
        from .convert import from_backbone

        from_backbone(architecture, output, backbone=backbone, layers=layers, preset=preset)
    typer.echo(output)
    if architecture == "eramm":
        typer.echo("ERAMM scores once it is trained on labelled pairs: see examples/finetune.py.", err=True)
    elif backbone or layers or preset:
        typer.echo("Before relying on its labels, fit its threshold: pipe.fit_threshold(pairs, labels).", err=True)


@contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, SafetensorError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error


def _hide_loading_bars() -> None:
    """Loading takes a second and needs no bar. A download keeps its own, on a terminal."""
    from huggingface_hub.utils import enable_progress_bars
    from transformers.utils import logging

    logging.disable_progress_bar()
    if sys.stderr.isatty():
        enable_progress_bars()
