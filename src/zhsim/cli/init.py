"""`zhsim init`."""

from typing import Annotated

import typer

import zhsim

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
    from ..convert.architectures import find_recipe
    from ..modeling.modeling_classifier import PairClassifier

    zhsim.from_backbone(architecture, output, backbone=backbone, layers=layers, preset=preset)
    typer.echo(output)
    if issubclass(find_recipe(architecture, preset)[0], PairClassifier):
        typer.echo("It scores once it is trained on labelled pairs: see `zhsim train --help`.", err=True)
    elif backbone or layers or preset or architecture != "hierbert":
        typer.echo("Before relying on its labels, fit its threshold with `zhsim calibrate`.", err=True)
