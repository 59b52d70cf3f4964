"""Groups texts around representatives. Each member matches its own directly, so no chain can join strangers."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from .near_matches import FIRST_COUNT, Matches, NearMatches

_ROUNDS = 4


def find_representatives(near: NearMatches) -> tuple[np.ndarray, np.ndarray]:
    """Each text's representative, which may be itself, and its score with it."""
    cosines, positions = near.bank.nearest(near.bank.vectors, FIRST_COUNT + 1)
    matches = near.passing(range(len(positions)), cosines, positions)
    neighbours = [dict(own) for own in matches]
    for text, own in enumerate(matches):
        for other, score in own.items():
            neighbours[other].setdefault(text, score)
    leaders, scores = np.full(len(matches), -1), np.full(len(matches), -1.0)
    # A text with many neighbours lies in the middle of its group. Of equals, the earlier one leads.
    for text in sorted(range(len(matches)), key=lambda text: -len(neighbours[text])):
        if leaders[text] < 0:
            leaders[text], scores[text] = text, 1
            for other, score in near.won(text, neighbours[text], positions[text], scores).items():
                leaders[other], scores[other] = text, score
    for _ in range(_ROUNDS):
        _follow_neighbours(near, neighbours, leaders, scores)
    return leaders, scores


def best_matches(near: NearMatches) -> tuple[np.ndarray, np.ndarray]:
    """Each query's best match in the bank, or -1, and its score."""
    cosines, positions = near.bank.nearest(near.queries.vectors, FIRST_COUNT)
    best, scores = np.full(len(positions), -1), np.zeros(len(positions))
    for text, matches in enumerate(near.passing(range(len(positions)), cosines, positions)):
        if matches:
            best[text], scores[text] = max(matches.items(), key=lambda match: match[1])
    return best, scores


def _follow_neighbours(near: NearMatches, neighbours: list[Matches], leaders: np.ndarray, scores: np.ndarray) -> None:
    """Move each text to the cluster that most of its neighbours are in, if it matches that one's representative.

    Without this, the border between two representatives would run through groups of close rewordings.
    """
    sizes = np.bincount(leaders, minlength=len(leaders))
    if not (moves := list(_wanted_moves(neighbours, leaders.tolist()))):
        return
    texts, targets = np.array(moves).T
    cosines = near.bank.vectors[texts].cosines_with(near.bank.vectors, targets[:, None]).numpy()
    for (text, target), matches in zip(moves, near.passing(texts.tolist(), cosines, targets[:, None]), strict=True):
        has_members = leaders[text] == text and sizes[text] > 1
        if matches and leaders[target] == target and not has_members:
            sizes[leaders[text]] -= 1
            sizes[target] += 1
            leaders[text], scores[text] = target, matches[target]


def _wanted_moves(neighbours: list[Matches], leaders: list[int]) -> Iterator[tuple[int, int]]:
    for text, own in enumerate(neighbours):
        votes: dict[int, float] = defaultdict(float, {leaders[text]: 0})
        for other, score in own.items():
            votes[leaders[other]] += score**2
        if (best := max(votes, key=votes.__getitem__)) != leaders[text]:
            yield text, best
