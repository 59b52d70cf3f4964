"""Chooses the score at which pairs are labelled "similar". `zhsim calibrate` and training call it too."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike


class CannotFit(ValueError):
    """The pairs allow no such threshold."""


def binary_labels(labels: Iterable) -> np.ndarray:
    """Check that `labels` are 0s and 1s, with some of each."""
    values = list(labels)
    for row, label in enumerate(values):
        if label not in (0, 1):
            raise ValueError(f"Row {row}: the label is {label!r}, and it must be 0 (different) or 1 (similar).")
    if all(values) or not any(values):
        raise CannotFit("Fitting a threshold needs both similar and different pairs.")
    return np.array(values, dtype=bool)


def best_threshold(scores: ArrayLike, is_similar: ArrayLike, precision: float | None = None) -> float:
    """The most accurate threshold, or the one with the most recall at `precision`. It lies midway between scores."""
    values, rank = np.unique(scores, return_inverse=True)
    # The counts of the pairs that reach each score. In the last place, past them all, none does.
    similar, different = (
        np.append(np.bincount(rank, weights)[::-1].cumsum()[::-1], 0)
        for weights in (np.asarray(is_similar, dtype=bool), ~np.asarray(is_similar, dtype=bool))
    )
    candidates = (np.append(0, values) + np.append(values, 1)) / 2
    if precision is None:
        gains = (similar - different)[: -1 if values[-1] == 1 else None]  # no threshold lies above a score of 1
        return float(candidates[gains.argmax()])
    precisions = similar[:-1] / (similar + different)[:-1]
    if precisions.max() < precision:
        raise CannotFit(
            f"No threshold gives a precision of {precision:g}. The best on this data is {precisions.max():.3f}."
        )
    hits = np.where(precisions >= precision, similar[:-1], 0)
    return float(candidates[np.flatnonzero(hits == hits.max())[-1]])
