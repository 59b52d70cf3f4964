"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[
    str | None, typer.Option(help="A checkpoint folder or Hub repository.", show_default="the default model")
]
NamedModel = Annotated[
    str, typer.Argument(metavar="MODEL", help="A checkpoint folder, a Hub repository, or 'default'.")
]
NewFolder = Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")]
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
Texts = Annotated[
    str,
    typer.Argument(
        metavar="TEXTS", help="A table with a column of texts, a file with one on each line, or a folder of documents."
    ),
]
OutputTable = Annotated[
    Path | None,
    typer.Option(
        help="A .csv, .tsv, .xlsx, .jsonl, .json or .parquet file.", show_default="JSON Lines on standard output"
    ),
]
IndexFolder = Annotated[Path, typer.Argument(metavar="INDEX", help="What `zhsim index` wrote.")]
Moved = Annotated[str | None, typer.Option(help="Where it is now, if it has moved.", show_default="the index's")]
Reranker = Annotated[str | None, typer.Option(help="A trained ERAMM that confirms the model's candidates.")]
Threshold = Annotated[
    float | None, typer.Option(help="The least score of a match.", show_default="the reranker's, or the model's")
]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Do the work on this Ray cluster.")]
Endpoint = Annotated[
    str | None, typer.Option(metavar="URL", help="The Hub to push to, if HF_ENDPOINT is set or it is not Hugging Face.")
]
Precision = Annotated[
    float | None, typer.Option(help="Choose the threshold for this precision, such as 0.95, and not for accuracy.")
]
