"""`zhsim train`."""

from typing import Annotated

import typer

import zhsim

from ..io.tables.grid import ReadOptions
from .console import print_metrics
from .options import (
    BY_DATA,
    AsJson,
    Backbone,
    BatchSize,
    Dev,
    Endpoint,
    Epochs,
    Layers,
    Output,
    Precision,
    Preset,
    Resume,
    reads_tables,
    training_arguments,
)


@reads_tables
def train(
    context: typer.Context,
    model: Annotated[
        str, typer.Argument(metavar="ARCH_OR_MODEL", help="eramm, hierbert, a baseline, or a checkpoint to go on from.")
    ],
    pairs: Annotated[str, typer.Option("--train", metavar="PAIRS", help="Labelled pairs: a file or a Hub data set.")],
    output: Output,
    dev: Dev = None,
    documents: Annotated[
        bool, typer.Option("--documents", help="--train holds unlabelled documents, for HierBert.")
    ] = False,
    faq: Annotated[bool, typer.Option("--faq", help="--train holds questions, each with its answer.")] = False,
    negatives: Annotated[
        str | None, typer.Option(metavar="TEXTS", help="A bank of texts to mine hard negatives from.")
    ] = None,
    miner: Annotated[
        str | None, typer.Option(help="The HierBert that finds negatives.", show_default="the default model")
    ] = None,
    backbone: Backbone = None,
    layers: Layers = None,
    width: Annotated[
        int | None, typer.Option(help="Give a new ERAMM 2 small, untrained layers of this width, such as 128.")
    ] = None,
    preset: Preset = None,
    long_text: Annotated[
        str | None, typer.Option(help="What ERAMM reads past 512 tokens: all, cut or summary.", show_default="all")
    ] = None,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    head_learning_rate: Annotated[
        float | None, typer.Option(help="For the layers after the backbone, whose own rate is --learning-rate.")
    ] = None,
    loss: Annotated[
        str | None, typer.Option(help="For HierBert: cosent, contrastive or in-batch.", show_default=BY_DATA)
    ] = None,
    stage: Annotated[
        str | None, typer.Option(help="What of HierBert trains: sentence, document or both.", show_default=BY_DATA)
    ] = None,
    lora: Annotated[int | None, typer.Option(metavar="RANK", help="Train the backbone by LoRA, then merge.")] = None,
    r_drop: Annotated[float, typer.Option(metavar="WEIGHT", help="Make two passes with dropout agree.")] = 0.0,
    adversarial: Annotated[
        float, typer.Option(metavar="STEP", help="Train on disturbed embeddings too, as FGM does. Try 0.05.")
    ] = 0.0,
    in_batch_weight: Annotated[
        float | None,
        typer.Option(metavar="WEIGHT", help="For ERAMM: tell a text's paraphrases from the batch's other texts."),
    ] = None,
    precision: Precision = None,
    resume: Resume = False,
    endpoint: Endpoint = None,
    as_json: AsJson = False,
    *,
    reading: ReadOptions,
) -> None:
    """Train a model on labelled pairs, keep its best epoch, and calibrate it.

    Any TrainingArguments field is a flag too, such as --learning-rate 3e-5 or --gradient-accumulation-steps 4.
    """
    # Each of the other flags is an option of `zhsim.train`, under the same name.
    options = {name: value for name, value in context.params.items() if name not in {"as_json", "batch_size"}}
    given = {name: value for name, value in options.items() if value is not None}
    metrics = zhsim.train(train=given.pop("pairs"), **given, **training_arguments(context.args, batch_size))
    if metrics:
        print_metrics(metrics, as_json)
