"""`zhsim train`."""

from argparse import ArgumentError, Namespace
from pathlib import Path
from typing import Annotated, Any

import typer

from .console import hide_loading_bars, reporting_errors
from .figures import print_figures
from .options import AsJson, Backbone, Layers, Precision, Preset
from .reading import reads_tables

_BY_DATA = "chosen for the data"


@reads_tables
def train(
    context: typer.Context,
    model: Annotated[
        str, typer.Argument(metavar="ARCH_OR_MODEL", help="eramm, hierbert, or a checkpoint to go on from.")
    ],
    pairs: Annotated[str, typer.Option("--train", metavar="PAIRS", help="Labelled pairs: a file or a Hub data set.")],
    output: Annotated[Path, typer.Option(help="A new or empty folder.")],
    dev: Annotated[
        str | None,
        typer.Option(metavar="PAIRS", help="Pairs to choose and calibrate on.", show_default="held out of --train"),
    ] = None,
    documents: Annotated[
        bool, typer.Option("--documents", help="--train holds unlabelled documents, for HierBert.")
    ] = False,
    backbone: Backbone = None,
    layers: Layers = None,
    preset: Preset = None,
    long_text: Annotated[
        str | None, typer.Option(help="What ERAMM reads past 512 tokens: all, cut or summary.", show_default="all")
    ] = None,
    epochs: Annotated[float | None, typer.Option(show_default=_BY_DATA)] = None,
    batch_size: Annotated[int | None, typer.Option(help="Pairs at a time on each device.", show_default="32")] = None,
    head_learning_rate: Annotated[
        float | None, typer.Option(help="For the layers after the backbone, whose own rate is --learning-rate.")
    ] = None,
    loss: Annotated[
        str | None, typer.Option(help="For HierBert: cosent, contrastive or in-batch.", show_default=_BY_DATA)
    ] = None,
    stage: Annotated[
        str | None, typer.Option(help="What of HierBert trains: sentence, document or both.", show_default=_BY_DATA)
    ] = None,
    lora: Annotated[int | None, typer.Option(metavar="RANK", help="Train the backbone by LoRA, then merge.")] = None,
    r_drop: Annotated[float, typer.Option(metavar="WEIGHT", help="Make two passes with dropout agree.")] = 0.0,
    precision: Precision = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in the output folder.")] = False,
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

        named = {"per_device_train_batch_size": batch_size} if batch_size is not None else {}
        figures = run.train(
            model,
            pairs,
            output,
            dev=dev,
            documents=documents,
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
            **reading | named | _training_arguments(context.args),
        )
    if figures:
        print_figures(figures, as_json)


def _training_arguments(flags: list[str]) -> dict[str, Any]:
    """The TrainingArguments fields that `flags` set, and no others."""
    from transformers import HfArgumentParser, TrainingArguments

    parser = HfArgumentParser(TrainingArguments, exit_on_error=False, allow_abbrev=False)  # type: ignore[arg-type]
    not_given = Namespace(**dict.fromkeys(vars(parser.parse_args([]))))
    try:
        parsed, unknown = parser.parse_known_args(flags, not_given)
    except ArgumentError as error:
        raise ValueError(str(error)) from error
    if unknown:
        raise ValueError(f"{unknown[0]} is neither an option of `zhsim train` nor a TrainingArguments field.")
    return {name: value for name, value in vars(parsed).items() if value is not None}
