"""What the commands show on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from safetensors import SafetensorError


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, SafetensorError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error


def hide_loading_bars() -> None:
    """Loading takes a second and needs no bar. A download keeps its own, on a terminal."""
    from huggingface_hub.utils import enable_progress_bars
    from transformers.utils import logging

    logging.disable_progress_bar()
    if sys.stderr.isatty():
        enable_progress_bars()
