"""`zhsim distill`."""

from typing import Annotated, Any

import typer

from .console import hide_loading_bars, reporting_errors
from .figures import print_figures
from .options import AsJson, Endpoint, NamedModel
from .reading import reads_tables
from .training_flags import BatchSize, Dev, Epochs, Output, Resume, training_arguments


@reads_tables
def distill(
    context: typer.Context,
    teacher: NamedModel,
    pairs: Annotated[str, typer.Option("--train", metavar="PAIRS", help="Pairs, with or without labels.")],
    output: Output,
    dev: Dev = None,
    layers: Annotated[
        int | None, typer.Option(help="The student's depth.", show_default="a quarter of the teacher's")
    ] = None,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    resume: Resume = False,
    endpoint: Endpoint = None,
    as_json: AsJson = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Train a shallower, faster student to give a model's scores.

    Any TrainingArguments field is a flag too.
    """
    with reporting_errors():
        hide_loading_bars()
        from ..loading import or_default
        from ..training import distillation

        options = reading | training_arguments(context.args, batch_size) | {"endpoint": endpoint}
        figures = distillation.distill(
            or_default(teacher), pairs, output, dev=dev, layers=layers, epochs=epochs, resume=resume, **options
        )
    if figures:
        print_figures(figures, as_json)
