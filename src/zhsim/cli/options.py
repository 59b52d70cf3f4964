"""Options that several commands take."""

from typing import Annotated

import typer

Model = Annotated[
    str | None, typer.Option(help="A checkpoint folder or Hub repository.", show_default="the default model")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Backbone = Annotated[
    str | None, typer.Option(help="An encoder's Hub repository or folder.", show_default="the architecture's")
]
Layers = Annotated[int | None, typer.Option(help="Keep only the backbone's first layers.", min=1)]
Preset = Annotated[str | None, typer.Option(help="'paper' for the paper's backbone and settings.")]
Pairs = Annotated[
    str,
    typer.Argument(
        metavar="PAIRS", help="A CSV, TSV, xlsx, JSON or Parquet file, a Hub data set, or - for standard input."
    ),
]
Precision = Annotated[
    float | None, typer.Option(help="Choose the threshold for this precision, such as 0.95, and not for accuracy.")
]
