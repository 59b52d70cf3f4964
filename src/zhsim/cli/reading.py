"""The flags that every command which reads a table takes."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

# The fields of `tables.grid.Reading`.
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
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags
