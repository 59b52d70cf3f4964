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
_PAIRS_PER_BATCH = 16_384

Matches = dict[int, float]  # scores by position
_ROUNDS = 4


@dataclass(frozen=True)
class NearMatches:
    matcher: Matcher
    queries: Shard
    bank: Shard
    threshold: float
    conflict: Callable[[int, int], bool]  # of a query and a text of the bank, whatever their score
    likely: np.ndarray | None = None  # for each query, positions to try however far they are, filled up with -1

    def first_matches(self, count: int) -> tuple[list[Matches], np.ndarray]:
        """Each query's matches among its `count` nearest and its likely ones, and the positions of those nearest."""
        cosines, nearest = self.bank.nearest(self.queries.vectors, count)
        matches = self.passing(range(len(nearest)), cosines, nearest)
        if self.likely is not None:
            is_new = (self.likely >= 0) & (self.likely[:, :, None] != nearest[:, None]).all(2)
            queries, positions = np.nonzero(is_new)[0], self.likely[is_new][:, None]
            for query, found in zip(queries.tolist(), self.passing_pairs(queries, positions), strict=True):
                matches[query] |= found
        return matches, nearest

    def passing_pairs(self, queries: np.ndarray, positions: np.ndarray) -> Iterator[Matches]:
        """`passing`, for one candidate of each query, whose cosine is not yet known."""
        for start in range(0, len(queries), _PAIRS_PER_BATCH):
            own, others = queries[start : start + _PAIRS_PER_BATCH], positions[start : start + _PAIRS_PER_BATCH]
            cosines = self.queries.vectors[own].cosines_with(self.bank.vectors, others).numpy()
            yield from self.passing(own.tolist(), cosines, others)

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
    matches, positions = near.first_matches(FIRST_COUNT + 1)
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
    best, scores = np.full(len(near.queries), -1), np.zeros(len(near.queries))
    for text, matches in enumerate(near.first_matches(FIRST_COUNT)[0]):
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
    for (text, target), matches in zip(moves, near.passing_pairs(texts, targets[:, None]), strict=True):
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
