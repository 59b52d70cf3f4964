"""Reads a table of questions, each with its answer."""

from typing import Any

from ..tables.columns import find_answers
from ..tables.grid import is_blank
from ..tables.reader import public_name
from ..tables.sources import Source
from .bank import Bank


def read_faq(source: Source, reading: dict[str, Any]) -> tuple[str, Bank, list[str]]:
    """The table's name, its questions, and their answers. `label_column` names the answers' column."""
    bank = Bank.read(source, reading)
    names = dict(zip(bank.columns.values(), bank.columns, strict=True))
    column = find_answers(
        [names.get(i, "") for i in range(max(names) + 1)], bank.text_column, reading.get("label_column")
    )
    if column is None:
        raise ValueError(f"{bank.name}: an FAQ needs a column of answers. Name it with --label-column.")
    if blank := next((record for record in bank.records if is_blank(record.cells[column])), None):
        raise ValueError(f"{blank.origin}: the answer is missing. If cells are merged, repeat it in each row.")
    return public_name(source, bank.name), bank, [str(record.cells[column]).strip() for record in bank.records]
