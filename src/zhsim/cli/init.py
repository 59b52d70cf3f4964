"""`zhsim init`."""

from typing import Annotated

import typer

from .console import hide_loading_bars, reporting_errors
from .options import Backbone, Layers, NewFolder, Preset


def init(
    architecture: Annotated[
        str, typer.Argument(metavar="ARCH", help="eramm for short pairs, hierbert for documents, or a baseline.")
    ],
    output: NewFolder,
    backbone: Backbone = None,
    layers: Layers = None,
    preset: Preset = None,
) -> None:
    """Make a checkpoint from a pretrained backbone."""
    with reporting_errors():
        hide_loading_bars()
        from ..convert import from_backbone
        from ..convert.architectures import ARCHITECTURES

        from_backbone(architecture, output, backbone=backbone, layers=layers, preset=preset)
    typer.echo(output)
    if not ARCHITECTURES[architecture].model_class.reads_sentences:
        typer.echo("It scores once it is trained on labelled pairs: see `zhsim train --help`.", err=True)
    elif backbone or layers or preset or architecture != "hierbert":
        typer.echo("Before relying on its labels, fit its threshold with `zhsim calibrate`.", err=True)
