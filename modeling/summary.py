"""TextRank (Mihalcea and Tarau, 2004): a sentence is central when it resembles other central sentences."""

from collections.abc import Sequence

import numpy as np

_DAMPING = 0.85
_ROUNDS = 30


def rank_sentences(sentences: Sequence[str]) -> list[int]:
    """The sentences' indices, the most central first. An edge's weight is the cosine of their character bigrams."""
    bigrams = [dict.fromkeys(sentence[i : i + 2] for i in range(len(sentence) - 1)) for sentence in sentences]
    numbers: dict[str, int] = {}
    columns = np.array([numbers.setdefault(bigram, len(numbers)) for own in bigrams for bigram in own], dtype=int)
    sizes = np.array(list(map(len, bigrams)))
    rows = np.repeat(np.arange(len(sentences)), sizes)
    values = sizes[rows] ** -0.5

    def spread(scores: np.ndarray) -> np.ndarray:
        """The edge weights times `scores`, by way of the bigrams: the graph itself is quadratic in size."""
        own = values * scores[rows]
        return np.bincount(rows, values * (np.bincount(columns, own)[columns] - own), len(sentences))

    ranks = np.ones(len(sentences))
    degrees = np.maximum(spread(ranks), 1e-9)
    for _ in range(_ROUNDS):
        ranks = 1 - _DAMPING + _DAMPING * spread(ranks / degrees)
    return np.argsort(-ranks.round(9), kind="stable").tolist()
