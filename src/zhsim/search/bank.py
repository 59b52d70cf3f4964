"""A table of texts, with its other columns."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..io.tables.columns import find_answers
from ..io.tables.grid import ReadOptions, is_blank
from ..io.tables.reader import public_name
from ..io.tables.results import own_columns
from ..io.tables.sources import Source
from ..io.tables.table import Record, open_tables
from ..io.tables.writers import OutputSchema, json_lines
from ..modeling.normalization import comparable
from ..pipelines.inputs import Row, read_with_origins
from ..pipelines.text_similarity import TextSimilarityPipeline


@dataclass(frozen=True)
class Bank:
    records: list[Record]
    columns: dict[str, int]
    text_column: int
    name: str

    @classmethod
    def read(cls, source: Source, reading: ReadOptions, schema: OutputSchema | None = None) -> Bank:
        schema = schema or OutputSchema(".jsonl")
        with open_tables(source, reading, sides=1) as (table,):
            records = list(table)
        for record in records:
            schema.add(record.cells, record.origin)
        return cls(records, own_columns(table, schema), table.text_columns[0], table.name)

    @classmethod
    def of(cls, texts_and_origins: Iterable[tuple[str, str]]) -> Bank:
        return cls([Record(origin, [text], (text,)) for text, origin in texts_and_origins], {"text": 0}, 0, "the data")

    @property
    def texts(self) -> list[str]:
        return [record.texts[0] for record in self.records]

    def fields(self) -> Iterator[str]:
        """Each row's other columns, as a JSON object."""
        others = {name: column for name, column in self.columns.items() if column != self.text_column}
        lines = json_lines(others, ([record.cells[column] for column in others.values()] for record in self.records))
        return (json.dumps(json.loads(line)) for line in lines)  # in ASCII, which holds a lone surrogate too

    def keys(self, pipes: Iterable[TextSimilarityPipeline]) -> list[str]:
        """Equal for texts that are equal after normalisation."""
        return [comparable(text) for (text,) in self.check(pipes)]

    def check(self, pipes: Iterable[TextSimilarityPipeline]) -> list[Row]:
        """Raise for a text that one of `pipes` cannot read, and give the texts as the first normalises them."""
        given = [(record.origin, record.texts[0]) for record in self.records]
        normalized = [list(read_with_origins(pipe.read_texts, given)) for pipe in pipes]
        return normalized[0]


def read_faq(source: Source, reading: ReadOptions) -> tuple[str, Bank, list[str]]:
    """The table's name, its questions, and their answers. `label_column` names the answers' column."""
    bank = Bank.read(source, reading)
    names = dict(zip(bank.columns.values(), bank.columns, strict=True))
    column = find_answers(
        [names.get(i, "") for i in range(max(names) + 1)], bank.text_column, reading.get("label_column")
    )
    if column is None:
        raise ValueError(f"{bank.name}: an FAQ needs a column of answers. Name it with `label_column`.")
    if blank := next((record for record in bank.records if is_blank(record.cells[column])), None):
        raise ValueError(f"{blank.origin}: the answer is missing. If cells are merged, repeat it in each row.")
    return public_name(source, bank.name), bank, [str(record.cells[column]).strip() for record in bank.records]
