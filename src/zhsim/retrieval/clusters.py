"""Groups texts around representatives. Each member matches its own directly, so no chain can join strangers."""

from itertools import islice

import numpy as np
from tqdm.auto import tqdm

from .near_matches import FIRST_COUNT, NearMatches

_TEXTS_AT_ONCE = 128


def find_representatives(near: NearMatches) -> tuple[np.ndarray, np.ndarray]:
    """Each text's representative, which may be itself, and its score with it."""
    shard = near.bank
    cosines, positions = shard.nearest(shard.vectors, FIRST_COUNT + 1)
    # A text with many near neighbours lies in the middle of its group. Of equals, the earlier one leads.
    is_near = cosines >= (
        near.threshold if near.matcher.reranker is None else near.matcher.embedder.model.config.threshold
    )
    order = np.argsort(-np.bincount(positions[is_near], minlength=len(shard)), kind="stable")
    leaders, scores = np.full(len(shard), -1), np.zeros(len(shard))
    shown = tqdm(order.tolist(), "Grouping", unit=" texts", mininterval=1, delay=2, smoothing=0)
    free = (text for text in shown if leaders[text] < 0)
    while wave := list(islice(free, _TEXTS_AT_ONCE)):
        for text, matches in zip(wave, near.passing(wave, cosines[wave], positions[wave]), strict=True):
            if leaders[text] >= 0:
                continue
            # An earlier representative may have stopped looking before it came to this text.
            if earlier := [(score, other) for other, score in matches.items() if leaders[other] == other]:
                scores[text], leaders[text] = max(earlier)
                continue
            leaders[text], scores[text] = text, 1
            for other, score in near.widened(text, matches, positions[text]).items():
                if leaders[other] < 0 or score > scores[other]:
                    leaders[other], scores[other] = text, score
    return leaders, scores


def best_matches(near: NearMatches) -> tuple[np.ndarray, np.ndarray]:
    """Each query's best match in the bank, or -1, and its score."""
    cosines, positions = near.bank.nearest(near.queries.vectors, FIRST_COUNT)
    best, scores = np.full(len(positions), -1), np.zeros(len(positions))
    for start in range(0, len(positions), _TEXTS_AT_ONCE):
        wave = range(start, min(start + _TEXTS_AT_ONCE, len(positions)))
        for text, matches in zip(wave, near.passing(wave, cosines[wave], positions[wave]), strict=True):
            if matches:
                best[text], scores[text] = max(matches.items(), key=lambda match: match[1])
    return best, scores
