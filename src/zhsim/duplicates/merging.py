"""Decides which rows are duplicates: by their wording, and on request by a model's score too."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from ..search.clusters import FIRST_COUNT, NearMatches, best_matches, find_representatives
from ..search.matcher import Matcher
from ..search.shard import scratch_shard
from ..wording.differences import are_opposed, negations, numbers
from ..wording.equivalence import first_equivalents
from .questions import Question


def merge_equivalents(questions: Sequence[Question], start: int) -> tuple[list[int], list[int]]:
    """Each row's representative, and the first row that asks the same, whatever its answer.

    The rows before `start` are those that the rest are compared against.
    """
    firsts = first_equivalents((question.wording, question.details) for question in questions)
    answered: dict[int, dict[tuple[str, ...], int]] = defaultdict(dict)
    for row, (first, question) in enumerate(zip(firsts, questions, strict=True)):
        answered[first].setdefault(question.answer, row)
    for rows in answered.values():
        # A row with no answer says nothing that the answered one does not, so that is the one to keep.
        if () in rows and len(rows) == 2:
            earlier, answer = min(rows.values()), next(filter(None, rows))
            rows[()] = rows[answer] = earlier if earlier < start else rows[answer]
    return [answered[first][question.answer] for first, question in zip(firsts, questions, strict=True)], firsts


def merge_rewordings(
    own: Sequence[Question], others: Sequence[Question] | None, matcher: Matcher, threshold: float, ray: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each question's representative and its score with it: among `own`, or else in `others`, where -1 is none."""
    bank = own if others is None else others
    own_facts = list(map(_fixed_facts, own))
    bank_facts = own_facts if others is None else list(map(_fixed_facts, bank))

    def conflict(query: int, other: int) -> bool:
        return own_facts[query] != bank_facts[other] or are_opposed(own[query].wording.text, bank[other].wording.text)

    # The nearest vectors of a templated row are all look-alikes, so the few rows with its facts are tried as well.
    sharers = defaultdict(list)
    for position, facts in enumerate(bank_facts):
        sharers[facts].append(position)
    likely = np.full((len(own), FIRST_COUNT), -1)
    for position, facts in enumerate(own_facts):
        if len(found := sharers[facts]) <= FIRST_COUNT:
            likely[position, : len(found)] = found
    with (
        scratch_shard(matcher, [question.stem for question in own], ray) as shard,
        nullcontext(shard) if others is None else scratch_shard(matcher, [q.stem for q in bank], ray) as bank_shard,
    ):
        near = NearMatches(matcher, shard, bank_shard, threshold, conflict, likely)
        return find_representatives(near) if others is None else best_matches(near)


def _fixed_facts(question: Question) -> tuple:
    """What no rewording changes."""
    return numbers(question.wording.text), negations(question.wording.text), question.details, question.answer
