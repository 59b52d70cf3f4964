"""`zhsim distill`."""

from typing import Annotated

import typer

import zhsim

from ..io.tables.grid import ReadOptions
from .console import print_metrics
from .options import (
    BY_DATA,
    AsJson,
    BatchSize,
    Dev,
    Endpoint,
    Epochs,
    NamedModel,
    Output,
    Resume,
    reads_tables,
    training_arguments,
)


@reads_tables
def distill(
    context: typer.Context,
    teacher: NamedModel,
    pairs: Annotated[str, typer.Option("--train", metavar="PAIRS", help="Pairs, with or without labels.")],
    output: Output,
    dev: Dev = None,
    layers: Annotated[int | None, typer.Option(help="The student's depth.", show_default=BY_DATA)] = None,
    width: Annotated[int | None, typer.Option(help="An ERAMM student's width.", show_default=BY_DATA)] = None,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    resume: Resume = False,
    endpoint: Endpoint = None,
    as_json: AsJson = False,
    *,
    reading: ReadOptions,
) -> None:
    """Train a smaller, faster student to give a model's scores.

    Any TrainingArguments field is a flag too.
    """
    from ..runtime.loading import or_default

    options = {**reading, **training_arguments(context.args, batch_size), "endpoint": endpoint}
    metrics = zhsim.distill(
        or_default(teacher), pairs, output, dev=dev, layers=layers, width=width, epochs=epochs, resume=resume, **options
    )
    if metrics:
        print_metrics(metrics, as_json)
