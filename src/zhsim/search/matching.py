"""Answers a whole table of questions from an index."""

import os
from typing import Unpack

from ..configuration.configuration_base import check_threshold
from ..io.tables.grid import ReadOptions
from ..io.tables.results import destination, schema_for, write_extended
from ..io.tables.sources import Source
from ..runtime.loading import ModelSource
from .bank import Bank
from .indexing import IndexSource, as_index
from .searching import Hit

_MATCH_COLUMNS = [("score", float), ("match_row", int), ("match", str)]
_NEAREST_COLUMNS = [("nearest_score", float), ("nearest_row", int), ("nearest", str)]


def match(
    index: IndexSource,
    texts: Source,
    output: str | os.PathLike | None = None,
    *,
    threshold: float | None = None,
    model: ModelSource = None,
    reranker: ModelSource = None,
    **reading: Unpack[ReadOptions],
) -> list[Hit | None]:
    """Each row's best match in an index, or None where it has no match.

    Args:
        index: An index, or its folder.
        texts: Any source that `read_texts` takes.
        output: A table to write, or "-" for standard output: each row with its match, or else with its nearest entry.
        threshold: The least confidence of a match. By default it is the index's.
        model, reranker: Where the models of an index's folder are now, if they have moved.
        reading: The fields of `ReadOptions`.
    """
    check_threshold(threshold)
    target = destination(output)
    schema = schema_for(target, len(_MATCH_COLUMNS) + len(_NEAREST_COLUMNS), texts)
    questions = Bank.read(texts, reading, schema)
    opened = as_index(index, model, reranker)
    questions.check(opened.matcher.pipes)
    least = opened.threshold if threshold is None else threshold
    nearest = [hits[0] if hits else None for hits in opened.search_many(questions.texts, 1, threshold=0)]
    best = [hit if hit and hit["score"] >= least else None for hit in nearest]
    if target is None:
        return best
    fields = opened.field_names
    cells = [
        [*_cells(hit), *(hit and hit["fields"].get(name) for name in fields), *_cells(None if hit else near)]
        for hit, near in zip(best, nearest, strict=True)
    ]
    for record, added in zip(questions.records, cells, strict=True):
        schema.check_cells(added, f"The match of {record.origin}")
    columns = [*_MATCH_COLUMNS, *((f"match_{name}", str) for name in fields), *_NEAREST_COLUMNS]
    rows = zip((record.cells for record in questions.records), cells, strict=True)
    write_extended(target, questions.columns, schema, columns, rows)
    return best


def _cells(hit: Hit | None) -> list[object]:
    return [hit["score"], hit["row"], hit["text"]] if hit else [None] * len(_MATCH_COLUMNS)
