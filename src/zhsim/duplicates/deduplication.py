"""Finds the duplicates in a table, or those that it shares with another, and the near rows that need a look."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, Unpack

from ..configuration.configuration_base import check_threshold
from ..io.tables.grid import ReadOptions
from ..io.tables.results import destination, schema_for, write_extended
from ..io.tables.sources import Source
from ..io.tables.writers import Sheet
from ..runtime.loading import ModelSource
from ..runtime.ray_cluster import keeping_stdout_clean
from ..search.bank import Bank
from ..search.matcher import Matcher
from .merging import merge_equivalents, merge_rewordings
from .questions import Question, find_columns, read_question
from .review import Reason, ReviewPair, find_review_pairs

_QUOTED_CHARACTERS = 200
_COLUMN_TYPES = (int, str, float, int, int, str, int, str, float, str)
_REVIEW_COLUMNS = {"reason": str, "similarity": float, "row": int, "text": str}
_REVIEW_COLUMNS |= {"other_row": int, "other_text": str, "difference": str}


class Membership(NamedTuple):
    """A row's place. Rows count from 1, and with `against`, the other rows that it names are that source's.

    Args:
        duplicate_of: The start of its representative's text, or None for a row to keep.
        score: 1 where only harmless things differ, and otherwise the model's score with the representative.
        review: For a row to keep, "near" or "conflict" if a person should compare it with `nearest`.
        difference: Its words that differ, each with what `nearest` has there.
    """

    cluster: int
    duplicate_of: str | None
    score: float | None
    row: int
    duplicate_of_row: int | None = None
    review: Reason | None = None
    nearest_row: int | None = None
    nearest: str | None = None
    similarity: float | None = None
    difference: str | None = None


class DedupSummary(NamedTuple):
    """Counts of rows. Those in `conflicts` are among those `to_review`."""

    rows: int
    duplicates: int
    to_review: int
    conflicts: int


class DedupResult(list[Membership]):
    """A `Membership` for each row, with `review_pairs`, most alike first, and a `summary`."""

    def __init__(self, members: Iterable[Membership], review_pairs: list[ReviewPair]) -> None:
        super().__init__(members)
        self.review_pairs = review_pairs

    @cached_property
    def summary(self) -> DedupSummary:
        reasons = [member.review for member in self if member.review]
        duplicates = sum(member.duplicate_of is not None for member in self)
        return DedupSummary(len(self), duplicates, len(reasons), reasons.count("conflict"))


def dedup(
    texts: Source,
    output: str | os.PathLike | None = None,
    model: ModelSource = None,
    reranker: ModelSource = None,
    *,
    against: Source | None = None,
    threshold: float | None = None,
    ray: str | None = None,
    **reading: Unpack[ReadOptions],
) -> DedupResult:
    """Each row's cluster, numbered from 1 in order of appearance.

    Two rows are duplicates only when all that differs is known to be harmless. Other near rows are marked for review.

    Args:
        texts: Any source that `read_texts` takes. Its columns of options and answers count too.
        output: A table to write, with the rows and their new columns, or "-" for standard output.
        model: The HierBert that finds rows with a near meaning. None is the default model.
        reranker: A trained ERAMM. The rewordings that it confirms are merged too.
        against: Another source, read in the same way. A row is then a duplicate only of one of its texts.
        threshold: Merge the rewordings with at least this score too. With a reranker, the default is its own.
        ray: The address of a Ray cluster to encode the texts.
        reading: The fields of `ReadOptions`. `label_column` names the answers' column.
    """
    check_threshold(threshold)
    target = destination(output)
    schema = schema_for(target, len(Membership._fields), texts, against)
    bank = Bank.read(texts, reading, schema)
    banks = [bank] if against is None else [Bank.read(against, reading), bank]
    columns = [find_columns(each, reading.get("label_column") is not None) for each in banks]
    matcher, questions = Matcher(model, reranker), []
    for each, counted in zip(banks, columns, strict=True):
        each.check(matcher.pipes)
        normalize = matcher.embedder.tokenizer.normalize
        questions += [read_question(record.texts[0], record.cells, counted, normalize) for record in each.records]
    if threshold is None and reranker is not None:
        threshold = matcher.scorer.model.config.threshold
    rows = _Rows(questions, [text for each in banks for text in each.texts], len(questions) - len(bank.records))
    with keeping_stdout_clean(ray):
        if threshold is not None:
            rows.merge_rewordings(matcher, threshold, ray)
        pairs = rows.review_pairs(Matcher(matcher.embedder, None), ray)
    result = DedupResult(rows.members(pairs), pairs)
    if target is not None:
        added = zip(Membership._fields, _COLUMN_TYPES, strict=True)
        extended = zip((record.cells for record in bank.records), result, strict=True)
        listed = ((p.reason, p.similarity, p.row, p.text, p.other_row, p.other_text, p.difference()) for p in pairs)
        write_extended(target, bank.columns, schema, added, extended, [Sheet("Review", _REVIEW_COLUMNS, listed)])
    return result


class _Rows:
    """The rows of `against`, if there is one, and from `start` on those to de-duplicate."""

    def __init__(self, questions: list[Question], texts: list[str], start: int) -> None:
        self._questions, self._texts, self._start = questions, texts, start
        self._leaders, self._firsts = merge_equivalents(questions, start)
        self._scores = [1.0] * len(questions)

    def merge_rewordings(self, matcher: Matcher, threshold: float, ray: str | None) -> None:
        own, others = self._kept()
        if not own:
            return
        queries, bank = ([self._questions[row] for row in rows] for rows in (own, others or []))
        found, scores = merge_rewordings(queries, bank or None, matcher, threshold, ray)
        merged = zip(own, found.tolist(), scores.tolist(), strict=True)
        moves = {row: ((others or own)[position], score) for row, position, score in merged if position >= 0}
        for row, leader in enumerate(self._leaders):
            self._leaders[row], self._scores[row] = moves.get(leader, (leader, 1.0))

    def review_pairs(self, matcher: Matcher, ray: str | None) -> list[ReviewPair]:
        found = find_review_pairs(self._questions, self._firsts, *self._kept(), matcher, ray)
        return [
            ReviewPair(*verdict, row - self._start + 1, other + 1, (self._questions[row], self._questions[other]))
            for (row, other), verdict in found.items()
        ]

    def members(self, pairs: list[ReviewPair]) -> Iterator[Membership]:
        closest = {}
        for pair in reversed(pairs):
            closest[pair.row] = pair
            if not self._start:
                closest[pair.other_row] = pair
        clusters: dict[int, int] = {}
        for number, row in enumerate(range(self._start, len(self._leaders)), 1):
            leader = self._leaders[row]
            cluster = clusters.setdefault(leader, len(clusters) + 1)
            if leader < self._start if self._start else leader != row:
                quoted = self._texts[leader][:_QUOTED_CHARACTERS]
                yield Membership(cluster, quoted, self._scores[row], number, leader + 1)
            elif near := closest.get(leader - self._start + 1):
                is_second = not self._start and near.other_row == number
                other, text = (near.row, near.text) if is_second else (near.other_row, near.other_text)
                review = near.reason, other, text[:_QUOTED_CHARACTERS], near.similarity, near.difference(is_second)
                yield Membership(cluster, None, None, number, None, *review)
            else:
                yield Membership(cluster, None, None, number)

    def _kept(self) -> tuple[list[int], list[int] | None]:
        kept = sorted(set(self._leaders))
        return [row for row in kept if row >= self._start], [row for row in kept if row < self._start] or None
