"""The flags of the commands that train."""

from argparse import ArgumentError, Namespace
from pathlib import Path
from typing import Annotated, Any

import typer

BY_DATA = "chosen for the data"

Output = Annotated[Path, typer.Option(help="A new or empty folder.")]
Dev = Annotated[
    str | None,
    typer.Option(metavar="PAIRS", help="Pairs to choose and calibrate on.", show_default="held out of --train"),
]
Epochs = Annotated[float | None, typer.Option(show_default=BY_DATA)]
BatchSize = Annotated[int | None, typer.Option(help="Examples at a time on each device.", show_default="32")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the run in the output folder.")]


def training_arguments(flags: list[str], batch_size: int | None) -> dict[str, Any]:
    """The TrainingArguments fields that are set, and no others."""
    from transformers import HfArgumentParser, TrainingArguments

    parser = HfArgumentParser(TrainingArguments, exit_on_error=False, allow_abbrev=False)  # type: ignore[arg-type]
    not_given = dict.fromkeys(vars(parser.parse_args([]))) | {"per_device_train_batch_size": batch_size}
    try:
        parsed, unknown = parser.parse_known_args(flags, Namespace(**not_given))
    except ArgumentError as error:
        raise ValueError(str(error)) from error
    if unknown:
        raise ValueError(f"{unknown[0]} is neither an option of this command nor a TrainingArguments field.")
    return {name: value for name, value in vars(parsed).items() if value is not None}
