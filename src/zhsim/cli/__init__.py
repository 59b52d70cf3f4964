"""The `zhsim` command. Results go to standard output, and messages to standard error.

Commands import what they need when they run, so that `--help` does not load torch.
"""

import typer

from .calibrate import calibrate
from .compare import compare
from .evaluate import evaluate
from .init import init
from .push import push
from .score import score
from .train import train

app = typer.Typer(
    help="Chinese text similarity for short questions and long documents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (compare, score, init, train, evaluate, calibrate, push):
    # The flags that `train` does not know are TrainingArguments.
    passes_on = command is train
    app.command(context_settings={"allow_extra_args": passes_on, "ignore_unknown_options": passes_on})(command)
