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

_COLUMNS = [("score", float), ("match_row", int), ("match", str)]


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
        output: A table to write, with the rows and their matches' columns, or "-" for standard output.
        threshold: The least score of a match. By default it is the reranker's threshold, or else the model's.
        model, reranker: Where the models of an index's folder are now, if they have moved.
        reading: The fields of `ReadOptions`.
    """
    check_threshold(threshold)
    target = destination(output)
    schema = schema_for(target, len(_COLUMNS), texts)
    questions = Bank.read(texts, reading, schema)
    opened = as_index(index, model, reranker)
    questions.check(opened.matcher.pipes)
    best = [hits[0] if hits else None for hits in opened.search_many(questions.texts, 1, threshold=threshold)]
    if target is None:
        return best
    fields = opened.field_names
    cells = [
        [hit["score"], hit["row"], hit["text"], *map(hit["fields"].get, fields)] if hit else [None] * (3 + len(fields))
        for hit in best
    ]
    for record, added in zip(questions.records, cells, strict=True):
        schema.check_cells(added, f"The match of {record.origin}")
    columns = [*_COLUMNS, *((f"match_{name}", str) for name in fields)]
    rows = zip((record.cells for record in questions.records), cells, strict=True)
    write_extended(target, questions.columns, schema, columns, rows)
    return best
