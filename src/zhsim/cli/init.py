"""`zhsim init`."""

from typing import Annotated, Any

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
    prompt: Annotated[
        str | None,
        typer.Option(
            help="For HierBert, a text to put before each, as E5 wants 'query: '.", show_default="the backbone's"
        ),
    ] = None,
    trust_remote_code: Annotated[
        bool, typer.Option("--trust-remote-code", help="Run the backbone's own code, as GTE needs.")
    ] = False,
) -> None:
    """Make a checkpoint from a pretrained backbone."""
    from ..convert.architectures import find_recipe
    from ..modeling.modeling_classifier import PairClassifier

    settings: dict[str, Any] = {"prompts": {"query": prompt}, "default_prompt_name": "query"} if prompt else {}
    zhsim.from_backbone(
        architecture,
        output,
        backbone=backbone,
        layers=layers,
        preset=preset,
        trust_remote_code=trust_remote_code,
        **settings,
    )
    typer.echo(output)
    if issubclass(find_recipe(architecture, preset)[0], PairClassifier):
        typer.echo("It scores once it is trained on labelled pairs: see `zhsim train --help`.", err=True)
    elif preset or architecture != "hierbert":
        typer.echo("Before relying on its labels, fit its threshold with `zhsim calibrate`.", err=True)
