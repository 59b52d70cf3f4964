"""What each possible threshold would give."""

import numpy as np


def counts_at_thresholds(scores: np.ndarray, is_similar: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores, falling, and how many similar and how many different pairs reach each."""
    values, levels = np.unique(-scores, return_inverse=True)
    similar, different = (np.bincount(levels, weights).cumsum() for weights in (is_similar, ~is_similar))
    return -values, similar, different
