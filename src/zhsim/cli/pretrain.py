"""`zhsim pretrain`."""

import json
from typing import Any

import typer

from .console import hide_loading_bars, reporting_errors
from .options import Backbone, Layers, Texts
from .reading import reads_tables
from .training_flags import BatchSize, Epochs, Output, Resume, training_arguments


@reads_tables
def pretrain(
    context: typer.Context,
    texts: Texts,
    output: Output,
    backbone: Backbone = None,
    layers: Layers = None,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    resume: Resume = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Adapt a backbone to your own text by whole-word masking, for --backbone in `zhsim train`.

    Any TrainingArguments field is a flag too.
    """
    with reporting_errors():
        hide_loading_bars()
        from ..training import pretraining

        options = reading | training_arguments(context.args, batch_size)
        figures = pretraining.pretrain(
            texts, output, backbone=backbone, layers=layers, epochs=epochs, resume=resume, **options
        )
    if figures:
        typer.echo(json.dumps(figures))
