"""An index's rows as entries: how each wording is stored, and which wordings belong together."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from ..io.tables.faq import FaqRow, is_generic
from .matcher import Matcher
from .phrases import Phrase, as_keys, hash_text
from .shard import Shard, as_batch
from .storage import LiveShard
from .vectors import Vectors

_MAX_COUNT = 255


def encode_rows(
    faq_rows: list[FaqRow],
    is_faq: bool,
    numbers: Iterable[int],
    all_fields: Iterable[str],
    matcher: Matcher,
    ray: str | None = None,
) -> Iterator[pa.RecordBatch]:
    """A stored row for each wording. The first of a table's row has its fields and its answer."""
    normalize = matcher.embedder.tokenizer.normalize
    phrases = [Phrase.of(normalize(question)) for row in faq_rows for question in row.questions]
    rows = (
        (number, question, *((None, None) if place else (fields, row.answer)))
        for row, number, fields in zip(faq_rows, numbers, all_fields, strict=False)
        for place, question in enumerate(row.questions)
    )
    remaining = iter(phrases)
    for part in matcher.encode([phrase.text for phrase in phrases], ray, Vectors.meanings):
        own = list(islice(remaining, len(part.texts)))
        row_numbers, texts, fields, answers = zip(*islice(rows, len(own)), strict=True)
        ends = np.cumsum([0, *(len(phrase.terms) for phrase in own)])
        counts = np.fromiter(chain.from_iterable(phrase.terms.values() for phrase in own), int).clip(max=_MAX_COUNT)
        columns = {
            "number": np.array(row_numbers),
            "text": pa.array(texts, pa.large_string()),
            "fields": pa.array(fields, pa.large_string()),
            "answer": pa.array([a and a.encode(errors="replace").decode() for a in answers], pa.large_string()),
            "is_faq": np.full(len(own), is_faq),
            "key": np.array([phrase.key for phrase in own]),
            "answer_key": np.array([answer_key(answer or "") for answer in answers]),
            "length": np.array([len(phrase.text) for phrase in own], np.int32),
            "terms": pa.ListArray.from_arrays(ends, as_keys(chain.from_iterable(phrase.terms for phrase in own))),
            "counts": pa.ListArray.from_arrays(ends, counts.astype(np.uint8)),
            "characters": pa.array(["".join(sorted(set(phrase.text))) for phrase in own], pa.large_string()),
        }
        yield as_batch(part, columns)


def answer_key(answer: str) -> int:
    """0 for no answer, and negative for a generic one."""
    if not answer:
        return 0
    return hash_text("".join(answer.split()).rstrip("。.!！")) * (-1 if is_generic(answer) else 1)


def group_rows(questions: Sequence[int], answers: Sequence[int]) -> list[int]:
    """For each row of an FAQ, by the keys of its standard question and its answer, the first row of its entry.

    Rows are one entry when they share a real answer, or a question and a generic one. A row with no answer joins the
    nearest row above it with its question, or else the first below.
    """
    firsts: dict[object, int] = {}
    by_question = {question: row for row, question in reversed(list(enumerate(questions))) if answers[row]}
    heads = []
    for row, (question, answer) in enumerate(zip(questions, answers, strict=True)):
        if answer:
            by_question[question] = row
        source = by_question.get(question, row)
        heads.append(firsts.setdefault(answers[source] if answers[source] > 0 else (question, answers[source]), source))
    return heads


class Entries:
    """The distinct wordings, numbered so that those of entry `e` run from `starts[e]` to `starts[e + 1]`."""

    def __init__(self, shards: list[LiveShard]) -> None:
        self.shards = shards
        self._offsets = np.cumsum([0, *(len(live.shard) for live in shards)])
        live = np.flatnonzero(np.concatenate([[], *(live.is_live for live in shards)]))
        numbers, keys, answers, is_faq = (
            self._column(name)[live] for name in ("number", "key", "answer_key", "is_faq")
        )
        self.row_numbers, firsts, row_of = np.unique(numbers, return_index=True, return_inverse=True)
        heads, faq_rows = np.arange(len(firsts)), np.flatnonzero(is_faq[firsts])
        heads[faq_rows] = faq_rows[group_rows(keys[firsts[faq_rows]].tolist(), answers[firsts[faq_rows]].tolist())]
        head_rows, self.entry_of_row = np.unique(heads, return_inverse=True)
        entries = self.entry_of_row[row_of]
        order = np.lexsort((keys, entries))
        is_new = (np.diff(entries[order], prepend=-1) != 0) | (np.diff(keys[order], prepend=0) != 0)
        kept = np.sort(order[is_new])
        kept = kept[entries[kept].argsort(kind="stable")]
        self.is_faq = bool(len(faq_rows))
        self.places, self.keys, self.entry_of = live[kept], keys[kept], entries[kept]
        self.starts = np.searchsorted(self.entry_of, np.arange(len(head_rows) + 1))
        self.answer_keys = answers[firsts[head_rows]]
        self._heads, self._head_numbers = live[firsts[head_rows]], self.row_numbers[head_rows]

    def __len__(self) -> int:
        return len(self._heads)

    def wordings(self, entry: int) -> range:
        return range(self.starts[entry], self.starts[entry + 1])

    def column(self, name: str) -> np.ndarray:
        """By wording."""
        return self._column(name)[self.places]

    def locate(self, wording: int) -> tuple[Shard, int]:
        return self._locate(self.places[wording])

    def wording(self, wording: int) -> str:
        shard, position = self.locate(wording)
        return shard.cell("text", position)

    def row(self, entry: int) -> int:
        return int(self._head_numbers[entry])

    def question(self, entry: int) -> str:
        shard, position = self._locate(self._heads[entry])
        return shard.cell("text", position)

    def answer(self, entry: int) -> str:
        shard, position = self._locate(self._heads[entry])
        return shard.cell("answer", position)

    def fields(self, entry: int) -> dict[str, Any]:
        shard, position = self._locate(self._heads[entry])
        return shard.fields(position)

    def _locate(self, place: np.integer) -> tuple[Shard, int]:
        number = int(self._offsets.searchsorted(place, "right")) - 1
        return self.shards[number].shard, int(place - self._offsets[number])

    def _column(self, name: str) -> np.ndarray:
        return np.concatenate([live.shard.column(name) for live in self.shards] or [np.zeros(0, int)])
