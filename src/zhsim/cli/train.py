"""`zhsim train`."""

from typing import Annotated, Any

import typer

from .console import hide_loading_bars, reporting_errors
from .figures import print_figures
from .options import AsJson, Backbone, Endpoint, Layers, Precision, Preset
from .reading import reads_tables
from .training_flags import BY_DATA, BatchSize, Dev, Epochs, Output, Resume, training_arguments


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
    precision: Precision = None,
    resume: Resume = False,
    endpoint: Endpoint = None,
    as_json: AsJson = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Train a model on labelled pairs, keep its best epoch, and calibrate it.

    Any TrainingArguments field is a flag too, such as --learning-rate 3e-5 or --gradient-accumulation-steps 4.
    """
    with reporting_errors():
        hide_loading_bars()
        from ..training import run

        figures = run.train(
            model,
            pairs,
            output,
            dev=dev,
            documents=documents,
            faq=faq,
            negatives=negatives,
            miner=miner,
            backbone=backbone,
            layers=layers,
            preset=preset,
            long_text=long_text,
            epochs=epochs,
            head_learning_rate=head_learning_rate,
            loss=loss,
            stage=stage,
            lora=lora,
            r_drop=r_drop,
            precision=precision,
            resume=resume,
            endpoint=endpoint,
            **reading | training_arguments(context.args, batch_size),
        )
    if figures:
        print_figures(figures, as_json)
