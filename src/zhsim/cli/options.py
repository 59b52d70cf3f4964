"""Options that several commands take."""

import inspect
from argparse import ArgumentError, Namespace
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from ..io.language import in_language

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
    float | None, typer.Option(help="The least confidence of a match. 0 gives the nearest.", show_default="the index's")
]
OnIndex = Annotated[
    Path | None,
    typer.Option(metavar="INDEX", help="PAIRS has queries for this index, each with its right entry or answer."),
]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Do the work on this Ray cluster.")]
Endpoint = Annotated[
    str | None, typer.Option(metavar="URL", help="The Hub to push to, if HF_ENDPOINT is set or it is not Hugging Face.")
]
Precision = Annotated[
    float | None, typer.Option(help="Choose the threshold for this precision, such as 0.95, and not for accuracy.")
]
BY_DATA = "chosen for the data"

Output = Annotated[Path, typer.Option(help="A new or empty folder.")]
Dev = Annotated[
    str | None,
    typer.Option(metavar="PAIRS", help="Pairs to choose and calibrate on.", show_default="held out of --train"),
]
Epochs = Annotated[float | None, typer.Option(show_default=BY_DATA)]
BatchSize = Annotated[int | None, typer.Option(help="Examples at a time on each device.", show_default="32")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the run in the output folder.")]
# The fields of `ReadOptions`.
_FLAGS: dict[str, tuple[Any, str]] = {
    "text_column": (str, "The first text's column: its name, or its number from 1."),
    "pair_column": (str, "The second text's column."),
    "label_column": (str, "The label's column."),
    "top_grade": (float, "The grade of texts that mean the same. By default, the highest in the file."),
    "header_row": (int, "The header's row number, or 0 for no header."),
    "sheet": (str, "A workbook's sheet."),
    "delimiter": (str, "The character between cells, or 'tab'."),
    "quotes": (bool, "Whether quotation marks enclose cells, or are text."),
    "encoding": (str, "For a file that is not UTF-8, UTF-16, GB18030 or Big5, such as shift_jis."),
}


def training_arguments(flags: list[str], batch_size: int | None) -> dict[str, Any]:
    """The TrainingArguments fields that are set, and no others."""
    from transformers import HfArgumentParser, TrainingArguments

    parser = HfArgumentParser(TrainingArguments, exit_on_error=False, allow_abbrev=False)  # type: ignore[arg-type]
    not_given = dict.fromkeys(vars(parser.parse_args([]))) | {"per_device_train_batch_size": batch_size}
    try:
        parsed, unknown = parser.parse_known_args(flags, Namespace(**not_given))
    except ArgumentError as error:
        raise ValueError(str(error)) from error
    if unknown:
        raise ValueError(f"{unknown[0]} is neither an option of this command nor a TrainingArguments field.")
    return {name: value for name, value in vars(parsed).items() if value is not None}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags to a command. It receives those that were given as a dict, in its `reading` argument."""

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in _FLAGS}
        command(**arguments, reading={name: value for name, value in flags.items() if value is not None})

    parameters = [
        parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "reading"
    ]
    for name, (kind, help_text) in _FLAGS.items():
        option: Any = Annotated[kind | None, typer.Option(help=help_text, rich_help_panel="Reading")]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option))
    return _with_parameters(with_flags, parameters)


def speaks(command: Callable[..., None]) -> Callable[..., None]:
    """Add --language to a command, for its reports and its summary."""

    @wraps(command)
    def in_chosen_language(language: str | None, **arguments: Any) -> None:
        with in_language(language):
            command(**arguments)

    option = typer.Option(metavar="en|zh", help="Of reports and summaries.", show_default="the locale's")
    kind: Any = Annotated[str | None, option]
    language = inspect.Parameter("language", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
    return _with_parameters(in_chosen_language, [*inspect.signature(command).parameters.values(), language])


def _with_parameters(command: Callable[..., None], parameters: list[inspect.Parameter]) -> Callable[..., None]:
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
