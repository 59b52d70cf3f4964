"""Finds the duplicates in a table, or those that it shares with another."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, Unpack

from ..configuration.configuration_base import check_threshold
from ..io.tables.grid import ReadOptions
from ..io.tables.results import destination, schema_for, write_extended
from ..io.tables.sources import Source
from ..runtime.loading import ModelSource
from ..runtime.ray_cluster import keeping_stdout_clean
from .bank import Bank
from .clusters import NearMatches, best_matches, find_representatives
from .matcher import Matcher
from .shard import scratch_shard

_QUOTED_CHARACTERS = 200
_MAX_CHARACTERS = 200  # two versions of a document are duplicates, whatever number was changed
_ITEM_NUMBER = re.compile(r"^\s*(第\d+题|q\d+|\(\d+\)|\d+[)、]|\d+\.(?!\d))")
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_NEGATION = re.compile("没有|[不没无非未]")
_YES_OR_NO = re.compile(r"(\w)[不没]\1|(?:不|没有?)\W*$")  # 能不能 and 到账没有 ask, and do not deny


class Membership(NamedTuple):
    """`duplicate_of` is the start of the representative's text, and `score` explains it. A row to keep has neither."""

    cluster: int
    duplicate_of: str | None
    score: float | None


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
) -> list[Membership]:
    """Each row's cluster, numbered from 1 in order of appearance.

    Args:
        texts: Any source that `read_texts` takes.
        output: A table to write, with the rows and their three new columns, or "-" for standard output.
        model: The HierBert that finds candidates. None is the default model.
        reranker: A trained ERAMM that confirms them.
        against: Another source, read in the same way. A row is then a duplicate only of one of its texts.
        threshold: The least score of a duplicate. By default it is the reranker's threshold, or else the model's.
        ray: The address of a Ray cluster to encode the texts.
        reading: The fields of `ReadOptions`.
    """
    check_threshold(threshold)
    target = destination(output)
    schema = schema_for(target, len(Membership._fields), texts, against)
    bank, other = Bank.read(texts, reading, schema), None if against is None else Bank.read(against, reading)
    matcher = Matcher(model, reranker)
    if threshold is None:  # not the one for documents, which two articles on one topic pass
        threshold = matcher.scorer.model.config.threshold
    own, others = _Distinct(bank, matcher), None if other is None else _Distinct(other, matcher)

    def conflict(text: int, other: int) -> bool:
        """A trained reranker knows what matters in its own data."""
        return matcher.reranker is None and own.particulars[text].conflict_with((others or own).particulars[other])

    with keeping_stdout_clean(ray), scratch_shard(matcher, own.texts, ray) as shard:
        if others is None:
            members = list(_within(own, NearMatches(matcher, shard, shard, threshold, conflict)))
        else:
            with scratch_shard(matcher, others.texts, ray) as other_shard:
                members = list(_across(own, others, NearMatches(matcher, shard, other_shard, threshold, conflict)))
    numbers: dict[int, int] = {}
    members = [m._replace(cluster=numbers.setdefault(m.cluster, len(numbers) + 1)) for m in members]
    if target is not None:
        rows = zip((record.cells for record in bank.records), members, strict=True)
        write_extended(target, bank.columns, schema, zip(Membership._fields, (int, str, float), strict=True), rows)
    return members


class _Distinct:
    """A bank's texts without their exact copies, which are never encoded or compared."""

    def __init__(self, bank: Bank, matcher: Matcher) -> None:
        self.keys = bank.keys(matcher.pipes)
        self.positions: dict[str, int] = {}
        self.texts: list[str] = []
        for key, text in zip(self.keys, bank.texts, strict=True):
            if self.positions.setdefault(key, len(self.texts)) == len(self.texts):
                self.texts.append(text)
        self.particulars = list(map(Particulars.of, self.positions))

    def member(self, position: int, score: float) -> Membership:
        return Membership(int(position), self.texts[position][:_QUOTED_CHARACTERS], float(score))


def _within(own: _Distinct, near: NearMatches) -> Iterator[Membership]:
    leaders, scores = find_representatives(near)
    kept = set()
    for position in map(own.positions.__getitem__, own.keys):
        if leaders[position] == position and position not in kept:
            kept.add(position)
            yield Membership(position, None, None)
        else:
            yield own.member(leaders[position], scores[position])


def _across(own: _Distinct, others: _Distinct, near: NearMatches) -> Iterator[Membership]:
    best, scores = best_matches(near)
    for key in own.keys:
        position = own.positions[key]
        if key in others.positions:
            yield others.member(others.positions[key], 1)
        elif best[position] >= 0:
            yield others.member(best[position], scores[position])
        else:
            yield Membership(-1 - position, None, None)


@dataclass(frozen=True, slots=True)
class Particulars:
    numbers: frozenset[Decimal] = frozenset()
    affirmed: str = ""  # its letters and digits, without the negations
    is_negated: bool = False

    @classmethod
    def of(cls, normalized: str) -> Particulars:
        if len(normalized) > _MAX_CHARACTERS:
            return cls()
        text = _ITEM_NUMBER.sub("", normalized)
        numbers = frozenset(Decimal(number.replace(",", "")) for number in _NUMBER.findall(text))
        affirmed, negations = _NEGATION.subn("", _YES_OR_NO.sub(r"\1", text).replace("错误", "不正确"))
        return cls(numbers, re.sub(r"[\W有]", "", affirmed), negations % 2 == 1)

    def conflict_with(self, other: Particulars) -> bool:
        """Whether each has a number that the other lacks, or they differ by a negation alone."""
        has_other_numbers = bool(self.numbers - other.numbers and other.numbers - self.numbers)
        return has_other_numbers or (self.affirmed == other.affirmed and self.is_negated != other.is_negated)
