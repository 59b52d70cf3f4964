"""A table of texts, with its other columns."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..modeling.normalization import comparable
from ..origins import read_with_origins
from ..pipelines.streaming import Row
from ..tables.extending import own_columns
from ..tables.grid import Reading
from ..tables.sources import Source
from ..tables.table import Record, open_tables
from ..tables.writers import Survey, json_lines


@dataclass(frozen=True)
class Bank:
    records: list[Record]
    columns: dict[str, int]
    text_column: int
    name: str

    @classmethod
    def read(cls, source: Source, reading: dict[str, Any], survey: Survey | None = None) -> Bank:
        survey = survey or Survey(".jsonl")
        with open_tables(source, Reading(**reading), sides=1) as (table,):
            records = list(table)
        for record in records:
            survey.add(record.cells, record.origin)
        return cls(records, own_columns(table, survey), table.text_columns[0], table.name)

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

    def keys(self, pipes: Iterable[Any]) -> list[str]:
        """Equal for texts that are equal after normalisation."""
        return [comparable(text) for (text,) in self.check(pipes)]

    def check(self, pipes: Iterable[Any]) -> list[Row]:
        """Raise for a text that one of `pipes` cannot read, and give the texts as the first normalises them."""
        given = [(record.origin, record.texts[0]) for record in self.records]
        normalized = [list(read_with_origins(pipe.read_texts, given)) for pipe in pipes]
        return normalized[0]
