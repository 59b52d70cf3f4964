"""The `zhsim` command. Results go to standard output, and messages to standard error.

Commands call the package's public functions, which load on first use, so that `--help` does not import torch.
"""

import gc

import typer

from .audit import audit
from .calibrate import calibrate
from .compare import compare
from .console import ReportingGroup, insisting_on_interrupts, tolerate_console_encoding
from .dedup import dedup
from .distill import distill
from .evaluate import evaluate
from .export import export
from .index import index
from .init import init
from .match import match
from .options import speaks
from .overlap import overlap
from .pretrain import pretrain
from .push import push
from .score import score
from .search import search
from .serve import serve
from .train import train

_OBJECTS_BETWEEN_COLLECTIONS = 20_000

app = typer.Typer(
    help="Chinese text similarity for short questions and long documents.",
    cls=ReportingGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_JOBS = (compare, score, index, search, match, audit, dedup, overlap, serve)
_SPEAKING = (compare, score, index, search, match, audit, dedup, overlap, train, evaluate, calibrate)
for command in (*_JOBS, init, train, evaluate, calibrate, distill, export, pretrain, push):
    # The flags that these do not know are TrainingArguments.
    passes_on = command in (train, distill, pretrain)
    app.command(context_settings={"allow_extra_args": passes_on, "ignore_unknown_options": passes_on})(
        speaks(command) if command in _SPEAKING else command
    )


def main() -> None:
    # Importing torch and transformers makes millions of objects that are never garbage. Looking through them again and
    # again is a large part of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    tolerate_console_encoding()
    with insisting_on_interrupts():
        app(prog_name="zhsim")
