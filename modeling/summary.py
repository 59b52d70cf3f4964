"""TextRank (Mihalcea and Tarau, 2004): a sentence is central when it resembles other central sentences."""

from collections.abc import Sequence

import numpy as np

_DAMPING = 0.85
_ROUNDS = 30


def summarize(sentences: Sequence[str], lengths: Sequence[int], room: int) -> str:
    """The most central distinct sentences whose `lengths` fit in `room`, in their own order. At least one."""
    ranking, kept = rank_sentences(sentences), dict[str, int]()
    for index in ranking:
        if lengths[index] <= room and sentences[index] not in kept:
            kept[sentences[index]] = index
            room -= lengths[index]
    return "".join(sorted(kept, key=kept.__getitem__)) or sentences[ranking[0]]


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
