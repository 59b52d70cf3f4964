"""The `zhsim` command. Results go to standard output, and messages to standard error.

Commands import what they need when they run, so that `--help` does not load torch.
"""

import typer

from .compare import compare
from .init import init

app = typer.Typer(
    help="Chinese text similarity for short questions and long documents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (compare, init):
    app.command()(command)
