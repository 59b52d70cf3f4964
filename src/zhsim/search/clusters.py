"""For texts of one shard, the texts of another, or of the same, that pass a threshold."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm.auto import tqdm

from .matcher import Matcher
from .shard import Shard

FIRST_COUNT = 10

_MIN_SHARE = 0.1

Matches = dict[int, float]  # scores by position
_ROUNDS = 4


@dataclass(frozen=True)
class NearMatches:
    matcher: Matcher
    queries: Shard
    bank: Shard
    threshold: float
    conflict: Callable[[int, int], bool]  # of a query and a text of the bank, whatever their score

    def passing(self, queries: Sequence[int], cosines: np.ndarray, positions: np.ndarray) -> list[Matches]:
        """Of each query's candidates, those that pass. A text is not its own match."""
        is_other = (
            positions != np.array(queries)[:, None] if self.queries is self.bank else np.ones_like(positions, bool)
        )
        scores = cosines.clip(0, 1).astype(float)
        if self.matcher.reranker is not None:
            shown = tqdm(queries, "Comparing", unit=" texts", mininterval=1, delay=2, smoothing=0)
            candidates = zip(
                map(self.queries.states, shown), map(np.compress, is_other, positions, strict=True), strict=True
            )
            pairs = ((states, self.bank.states(other)) for states, others in candidates for other in others)
            scores[is_other] = np.fromiter(self.matcher.rerank(pairs), float)
        passes = is_other & (scores >= self.threshold)
        return [
            {
                other: score
                for other, score in zip(found[kept].tolist(), values[kept].tolist(), strict=True)
                if not self.conflict(query, other)
            }
            for query, found, values, kept in zip(queries, positions, scores, passes, strict=True)
        ]

    def won(self, query: int, matches: Matches, tried: np.ndarray, to_beat: np.ndarray) -> Matches:
        """The matches that beat their text's score in `to_beat`.

        It looks further for as long as it wins many of the farthest candidates, so that a large group is found whole.
        Texts that pass but stay where they are do not count, or each representative could read the whole bank.
        """
        newest, seen, wins = tried[len(tried) // 2 :], tried, dict[int, float]()
        while True:
            wins |= {other: score for other, score in matches.items() if score > to_beat[other]}
            if len(seen) >= len(self.bank) or np.isin(newest, list(wins)).mean() < _MIN_SHARE:
                return wins
            cosines, positions = self.bank.nearest(self.queries.vectors[query : query + 1], 2 * len(seen))
            is_new = ~np.isin(positions[0], seen)
            matches = self.passing([query], cosines[:, is_new], positions[:, is_new])[0]
            newest, seen = positions[0, is_new], positions[0]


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
