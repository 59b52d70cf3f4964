"""How the commands use the console: messages, errors, encodings and Ctrl-C."""

import _thread
import io
import json
import logging
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from rich.cells import set_cell_size
from safetensors import SafetensorError
from typer.core import TyperGroup
from wrapt import register_post_import_hook

from ..io.language import gettext as _

# How the library's messages name an argument: `sheet`, `header_row=3`, `quotes=False` or `Index.add`.
_ARGUMENT = re.compile(r"`(?:Index\.)?(\w+)(?:=([^`]+))?`")
_REPEAT_SECONDS = 0.1
_INTERRUPTED = 130
_SHOWN_CHARACTERS, _SHOWN_CONFUSIONS = 300, 10


class ReportingGroup(TyperGroup):
    """Shows the library's messages, and ends on an error of the user's with its message alone."""

    def invoke(self, ctx: Any) -> object:
        logger, handler = logging.getLogger("zhsim"), logging.StreamHandler()
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        handler.addFilter(self._record_with_flags)
        register_post_import_hook(_hide_loading_bars, "transformers")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # as after `| head`, which Typer ends quietly
        except (ValueError, OSError, SafetensorError) as error:
            typer.echo(f"Error: {self._with_flags(str(error))}", err=True)
            raise typer.Exit(1) from error
        finally:
            logger.removeHandler(handler)

    def _with_flags(self, message: str) -> str:
        flags = {flag for command in self.commands.values() for option in command.params for flag in option.opts}

        def as_flag(argument: re.Match[str]) -> str:
            name, value = argument[1].replace("_", "-"), argument[2]
            if f"--{name}" not in {*flags, "--learning-rate"}:
                return argument[0]
            return (
                f"--no-{name}" if value == "False" else f"--{name}" if value in (None, "True") else f"--{name} {value}"
            )

        return _ARGUMENT.sub(as_flag, message)

    def _record_with_flags(self, record: logging.LogRecord) -> logging.LogRecord:
        return logging.makeLogRecord(vars(record) | {"msg": self._with_flags(record.getMessage()), "args": ()})


def _hide_loading_bars(_: object) -> None:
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


def print_json(result: object) -> None:
    use_utf8_output()
    typer.echo(json.dumps(result, ensure_ascii=False))


def one_line(value: object) -> str:
    """With no control characters, which a terminal would act on."""
    text = re.sub(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", "" if value is None else str(value)).strip()
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"


def print_metrics(metrics: dict[str, Any], as_json: bool) -> None:
    from ..quality.evaluation import translated_rows
    from ..quality.faq import explained_rows

    def row(title: str, *cells: str) -> None:
        typer.echo((set_cell_size(title, 18) + "  ".join(cells)).rstrip())

    if as_json:
        return print_json(metrics)
    counts = {"pairs": _("Pairs"), "documents": _("Documents"), "queries": _("Queries"), "answerable": _("Answerable")}
    for key in filter(metrics.__contains__, counts):
        row(counts[key], f"{metrics[key]:,}")
    if "threshold" in metrics:
        row(_("Threshold"), f"{metrics['threshold']:.4f}")
    if "queries" in metrics:
        for title, value, meaning in explained_rows(metrics):
            row(title, f"{value:>6}", meaning)
        if confused := metrics.get("confused"):
            typer.echo("\n" + _("The entries most confused"))
        for pair in (confused or [])[:_SHOWN_CONFUSIONS]:
            typer.echo(f"{pair['queries']:>5}  {one_line(pair['expected'])} → {one_line(pair['found'])}")
        return
    for title, value, interval in translated_rows(metrics):
        row(title, value, f"(95%: {interval})" * bool(interval))
    if matrix := metrics.get("confusion_matrix"):
        typer.echo()
        row("", set_cell_size(_("Called similar"), 16), _("Called different"))
        row(_("Similar"), f"{matrix['tp']:<16,}", f"{matrix['fn']:,}")
        row(_("Different"), f"{matrix['fp']:<16,}", f"{matrix['tn']:,}")


@contextmanager
def insisting_on_interrupts() -> Iterator[None]:
    """After Ctrl-C, raise KeyboardInterrupt again and again until the block has ended, but never within a clean-up.

    Python raises it once, and a finaliser, a bare `except` or an extension's import can drop it or change it.
    """
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:  # a background job ignores it
        yield
        return
    was_pressed = has_ended = False

    def repeat() -> None:
        while not has_ended:
            _thread.interrupt_main()
            time.sleep(_REPEAT_SECONDS)

    def interrupt(*_: object) -> None:
        nonlocal was_pressed
        if not was_pressed:
            was_pressed = True
            sys.unraisablehook = lambda _: None
            timer = threading.Timer(_REPEAT_SECONDS, repeat)
            timer.daemon = True
            timer.start()
        if not (has_ended or _is_handling_interrupt()):
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        has_ended = True
        if was_pressed:
            raise SystemExit(_INTERRUPTED) from None
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_handling_interrupt() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt | GeneratorExit):
        error = error.__context__
    return error is not None
