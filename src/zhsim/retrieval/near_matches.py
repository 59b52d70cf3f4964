"""For texts of one shard, the texts of another, or of the same, that pass a threshold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm.auto import tqdm

from .matcher import Matcher
from .shard import Shard

FIRST_COUNT = 10

_LEAST_SHARE = 0.1
_PAIRS_AT_ONCE = 2048

Matches = dict[int, float]  # scores by position


@dataclass(frozen=True)
class NearMatches:
    matcher: Matcher
    queries: Shard
    bank: Shard
    threshold: float
    conflict: Callable[[int, int], bool]  # of a query and a text of the bank, whatever their score

    def passing(self, queries: Sequence[int], cosines: np.ndarray, positions: np.ndarray) -> list[Matches]:
        """Of each query's candidates, those that pass. A text is not its own match."""
        found: list[Matches] = []
        step = max(1, _PAIRS_AT_ONCE // positions.shape[1])
        with tqdm(desc="Comparing", total=len(queries), unit=" texts", mininterval=1, delay=2, smoothing=0) as shown:
            for part in (slice(start, start + step) for start in range(0, len(queries), step)):
                found += self._passing(queries[part], cosines[part], positions[part])
                shown.update(len(queries[part]))
        return found

    def _passing(self, queries: Sequence[int], cosines: np.ndarray, positions: np.ndarray) -> list[Matches]:
        is_other = (
            positions != np.array(queries)[:, None] if self.queries is self.bank else np.ones_like(positions, bool)
        )
        scores = cosines.clip(0, 1).astype(float)
        if self.matcher.reranker is not None:
            rows, columns = is_other.nonzero()
            own = [self.queries.states(query) for query in queries]
            stored = [self.bank.states(position) for position in positions[rows, columns]]
            scores[rows, columns] = self.matcher.rerank([own[row] for row in rows], stored)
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
            if len(seen) >= len(self.bank) or np.isin(newest, list(wins)).mean() < _LEAST_SHARE:
                return wins
            cosines, positions = self.bank.nearest(self.queries.vectors[query : query + 1], 2 * len(seen))
            is_new = ~np.isin(positions[0], seen)
            matches = self._passing([query], cosines[:, is_new], positions[:, is_new])[0]
            newest, seen = positions[0, is_new], positions[0]
