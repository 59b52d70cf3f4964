"""Chooses the score at which pairs are labelled "similar"."""

from collections.abc import Iterable, Sequence

import numpy as np


def binary_labels(labels: Iterable) -> list[bool]:
    """Check that `labels` are 0s and 1s, with some of each."""
    values = list(labels)
    for row, label in enumerate(values):
        if label not in (0, 1):
            raise ValueError(f"Row {row}: the label is {label!r}, and it must be 0 (different) or 1 (similar).")
    if all(values) or not any(values):
        raise ValueError("Fitting a threshold needs both similar and different pairs.")
    return [bool(label) for label in values]


def most_accurate_threshold(scores: Sequence[float], labels: Sequence[bool]) -> float:
    """The threshold at which `score >= threshold` is right most often. It lies midway between two scores."""
    values, rank = np.unique(scores, return_inverse=True)
    # Raising the threshold past a score wins its different pairs and loses its similar ones.
    gains = np.bincount(rank, weights=np.where(labels, -1, 1)).cumsum()
    candidates = (np.concatenate([[0], values]) + np.concatenate([values, [1]])) / 2
    if values[-1] == 1:
        gains = gains[:-1]  # no threshold lies above a score of 1
    return float(candidates[np.append(0, gains).argmax()])
