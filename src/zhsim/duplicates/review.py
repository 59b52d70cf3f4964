"""Pairs up the rows that are near each other and are not known to be duplicates, for a person to decide."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from rapidfuzz.distance import Indel

from ..search.matcher import Matcher
from ..search.shard import scratch_shard
from ..wording.differences import differing_words, numbers
from ..wording.neighbours import nearest_by_wording
from .questions import Question

Reason = Literal["near", "conflict"]

_PARTNERS = 5
_MIN_SIMILARITY, _MIN_COSINE = 0.52, 0.8
_MAX_ENCODED_CHARACTERS = 200  # in a longer text, near meaning with other words is only a common subject
_MAX_FULLY_ENCODED = 2000
_SHOWN_CHARACTERS, _SHOWN_DIFFERENCES, _SHOWN_WORD_CHARACTERS = 1000, 5, 40


@dataclass(frozen=True)
class ReviewPair:
    """Rows count from 1. With `against`, `other_row` is one of its rows.

    `reason` is "conflict" for one question with two answers, and otherwise "near".
    """

    reason: Reason
    similarity: float
    row: int
    other_row: int
    _questions: tuple[Question, Question] = field(repr=False, compare=False)

    @property
    def text(self) -> str:
        """The start of the row's text, with its options."""
        return self._questions[0].shown[:_SHOWN_CHARACTERS]

    @property
    def other_text(self) -> str:
        return self._questions[1].shown[:_SHOWN_CHARACTERS]

    @cached_property
    def differences(self) -> list[tuple[str, str]]:
        """The first few stretches of the row that differ, each with what the other row has there."""
        own, other = self._questions
        if self.reason == "conflict":
            found = [(_spelt_out(own), _spelt_out(other))]
        else:
            found = differing_words(own.normalized, other.normalized)
            if own.details != other.details:
                found.append((_only_in(own, other), _only_in(other, own)))
        if not any(map(any, found)):  # only the case, or the order of the options
            found = differing_words(own.shown, other.shown)
        return [(a[:_SHOWN_WORD_CHARACTERS], b[:_SHOWN_WORD_CHARACTERS]) for a, b in found[:_SHOWN_DIFFERENCES]]

    def difference(self, reverse: bool = False) -> str:
        """`differences` in one line, such as "[开启] → [关闭]"."""
        return "; ".join(f"[{b}] → [{a}]" if reverse else f"[{a}] → [{b}]" for a, b in self.differences)


def find_review_pairs(
    questions: Sequence[Question],
    firsts: Sequence[int],
    own: list[int],
    others: list[int] | None,
    matcher: Matcher,
    ray: str | None,
) -> dict[tuple[int, int], tuple[Reason, float]]:
    """Pairs of one of `own` with one of `others`, or else with a later one of `own`, most alike first.

    All are positions in `questions`, and `firsts` is equal for those that ask the same.
    """
    bank, pairs = own if others is None else others, dict[tuple[int, int], float]()
    texts = {row: " ".join([questions[row].wording.text, *questions[row].details]) for row in {*own, *bank}}

    def add(row: int, other: int, similarity: float) -> None:
        pairs.setdefault((other, row) if others is None and other < row else (row, other), similarity)

    twins = defaultdict(list)
    for row in bank:
        twins[firsts[row]].append(row)
    for row in own:
        if (twin := twins.get(firsts[row], [row])[0]) != row:
            add(row, twin, 1)
    if own:
        for row, other, similarity in _near_in_wording(texts, own, others):
            add(row, other, similarity)
    paired = {row for pair in pairs for row in pair}
    for row, other, cosine in _near_in_meaning(questions, own, others, paired, matcher, ray):
        add(row, other, (cosine + Indel.normalized_similarity(texts[row], texts[other])) / 2)
    judged: dict[tuple[int, int], tuple[Reason, float]] = {
        (a, b): ("conflict", 1.0) if firsts[a] == firsts[b] else ("near", min(round(similarity, 4), 0.9999))
        for (a, b), similarity in pairs.items()
    }
    return dict(sorted(judged.items(), key=lambda item: (-item[1][1], item[0])))


def _near_in_wording(
    texts: dict[int, str], own: list[int], others: list[int] | None
) -> Iterator[tuple[int, int, float]]:
    bank, numbers_of = own if others is None else others, {row: numbers(text) for row, text in texts.items()}
    found = nearest_by_wording([texts[row] for row in own], [texts[row] for row in bank] if others else None, _PARTNERS)
    queries, ranks = np.nonzero(found.similarities >= _MIN_SIMILARITY)
    columns = queries, ranks, found.positions[queries, ranks], found.similarities[queries, ranks]
    for query, rank, position, similarity in zip(*(column.tolist() for column in columns), strict=True):
        first, second = numbers_of[own[query]], numbers_of[bank[position]]
        # One look-alike with other numbers is enough to show that a row comes from a template.
        if rank == 0 or first == second or not (first and second):
            yield own[query], bank[position], similarity


def _near_in_meaning(
    questions: Sequence[Question],
    own: list[int],
    others: list[int] | None,
    paired: set[int],
    matcher: Matcher,
    ray: str | None,
) -> Iterator[tuple[int, int, float]]:
    """For the rows that the wording left alone. Encoding is the slow step, so in a large table it is for them only."""
    short = [row for row in sorted({*own, *(others or [])}) if len(questions[row].stem) <= _MAX_ENCODED_CHARACTERS]
    rows = np.array(short if len(short) <= _MAX_FULLY_ENCODED else [row for row in short if row not in paired], int)
    is_own = np.isin(rows, own)
    alone, is_candidate = np.flatnonzero(is_own & ~np.isin(rows, list(paired))), is_own == (others is None)
    if len(rows) < 2 or not len(alone) or not is_candidate.any():
        return
    with scratch_shard(matcher, [questions[row].stem for row in rows], ray) as shard:
        cosines, positions = shard.nearest(shard.vectors[alone], 1 + (others is None), is_candidate)
    min_cosine = max(_MIN_COSINE, matcher.embedder.model.config.threshold)
    for query, rank in zip(*np.nonzero((cosines >= min_cosine) & (positions != alone[:, None])), strict=True):
        yield int(rows[alone[query]]), int(rows[positions[query, rank]]), float(cosines[query, rank])


def _only_in(own: Question, other: Question) -> str:
    return " | ".join(detail.partition("\0")[0] for detail in own.details if detail not in other.details)


def _spelt_out(question: Question) -> str:
    """A letter alone would mislead where the options are in another order."""
    chosen = [part.partition("\0")[0] for part in question.answer]
    is_choice = set(question.answer) <= set(question.details) and question.shown_answer not in chosen
    return f"{question.shown_answer}: {' | '.join(chosen)}" if is_choice and chosen else question.shown_answer
