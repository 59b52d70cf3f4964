"""For texts of one shard, the texts of another, or of the same, that pass a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .matcher import Matcher
from .shard import Shard

FIRST_COUNT = 10

_LEAST_SHARE = 0.1

Matches = dict[int, float]  # scores by position


@dataclass(frozen=True)
class NearMatches:
    matcher: Matcher
    queries: Shard
    bank: Shard
    threshold: float

    def passing(self, queries: Sequence[int], cosines: np.ndarray, positions: np.ndarray) -> list[Matches]:
        """Of each query's candidates, those that pass. A text is not its own match."""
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
            dict(zip(found[kept].tolist(), values[kept].tolist(), strict=True))
            for found, values, kept in zip(positions, scores, passes, strict=True)
        ]

    def widened(self, query: int, matches: Matches, tried: np.ndarray) -> Matches:
        """Look further for as long as many of the farthest candidates pass, so that a large group is found whole."""
        newest, seen = tried[len(tried) // 2 :], tried
        while len(seen) < len(self.bank) and np.isin(newest, list(matches)).mean() > _LEAST_SHARE:
            cosines, positions = self.bank.nearest(self.queries.vectors[query : query + 1], 2 * len(seen))
            is_new = ~np.isin(positions[0], seen)
            matches = matches | self.passing([query], cosines[:, is_new], positions[:, is_new])[0]
            newest, seen = positions[0, is_new], positions[0]
        return matches
