"""A table of texts, with its other columns."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from ..io.tables.columns import find_answers, find_wordings
from ..io.tables.faq import FaqRow, read_faq_row
from ..io.tables.grid import ReadOptions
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
    answer_column: int | None = None
    wording_columns: tuple[int, ...] = ()

    @classmethod
    def read(cls, source: Source, reading: ReadOptions, schema: OutputSchema | None = None) -> Bank:
        schema = schema or OutputSchema(".jsonl")
        with open_tables(source, reading, sides=1) as (table,):
            records = list(table)
        for record in records:
            schema.add(record.cells, record.origin)
        (text,) = table.text_columns
        faq_columns = _faq_columns(table.names, text, reading.get("label_column"))
        return cls(records, own_columns(table, schema), text, table.name, *faq_columns)

    @classmethod
    def of_rows(cls, rows: list[tuple[str, dict[str, object]]]) -> Bank:
        """From texts with their fields, which all have the same names."""
        names = ["", *rows[0][1]]
        records = [Record("", [text, *fields.values()], (text,)) for text, fields in rows]
        return cls(records, dict(zip(names, count())), 0, "", *_faq_columns(names, 0, None))

    @classmethod
    def of(cls, texts_and_origins: Iterable[tuple[str, str]]) -> Bank:
        return cls([Record(origin, [text], (text,)) for text, origin in texts_and_origins], {"text": 0}, 0, "the data")

    def __len__(self) -> int:
        return len(self.records)

    @property
    def texts(self) -> list[str]:
        return [record.texts[0] for record in self.records]

    @property
    def is_faq(self) -> bool:
        return self.answer_column is not None or bool(self.wording_columns)

    @cached_property
    def faq_rows(self) -> list[FaqRow]:
        """In a plain list, each row is one text with no answer."""
        if not self.is_faq:
            return [FaqRow([text], "") for text in self.texts]
        columns = self.text_column, list(self.wording_columns), self.answer_column
        return [read_faq_row(record.cells, *columns) for record in self.records]

    def wordings(self) -> Bank:
        """Every question of every row, in order."""
        rows = zip(self.records, self.faq_rows, strict=True)
        return Bank.of((question, record.origin) for record, row in rows for question in row.questions)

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


def _faq_columns(names: list[str], text: int, answers: str | int | None) -> tuple[int | None, tuple[int, ...]]:
    return find_answers(names, text, answers), tuple(find_wordings(names, text))


def read_faq(source: Source, reading: ReadOptions) -> Bank:
    """A bank that must be an FAQ. Of two columns, the second holds the answers whatever its name."""
    bank = Bank.read(source, reading)
    others = set(bank.columns.values()) - {bank.text_column}
    if not bank.is_faq and len(others) != 1:
        raise ValueError(f"{bank.name}: an FAQ needs a column of answers. Name it with `label_column`.")
    bank = replace(bank, name=public_name(source, bank.name))
    return bank if bank.is_faq else replace(bank, answer_column=others.pop())
