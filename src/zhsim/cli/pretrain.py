"""`zhsim pretrain`."""

import json

import typer

import zhsim

from ..io.tables.grid import ReadOptions
from .options import Backbone, BatchSize, Epochs, Layers, Output, Resume, Texts, reads_tables, training_arguments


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
    reading: ReadOptions,
) -> None:
    """Adapt a backbone to your own text by whole-word masking, for --backbone in `zhsim train`.

    Any TrainingArguments field is a flag too.
    """
    options = {**reading, **training_arguments(context.args, batch_size)}
    metrics = zhsim.pretrain(texts, output, backbone=backbone, layers=layers, epochs=epochs, resume=resume, **options)
    if metrics:
        typer.echo(json.dumps(metrics))
