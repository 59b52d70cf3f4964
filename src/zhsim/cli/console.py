"""How the commands use the console."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from safetensors import SafetensorError


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Show the library's messages, and end on an error of the user's with its message alone."""
    logger, handler = logging.getLogger("zhsim"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    except BrokenPipeError:
        raise  # as after `| head`, which Typer ends quietly
    except (ValueError, OSError, SafetensorError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error
    finally:
        logger.removeHandler(handler)


def hide_loading_bars() -> None:
    """Loading takes a second and needs no bar. A download keeps its own, on a terminal."""
    from huggingface_hub.utils import enable_progress_bars
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    if sys.stderr.isatty():
        enable_progress_bars()


def tolerate_console_encoding() -> None:
    """A GBK console has no emoji. Standard error escapes such characters already."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def use_utf8_output() -> None:
    """JSON is UTF-8 in any locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
