"""The figures that the benchmarks share."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

from data import LabelledPairs
from zhsim.pipelines.threshold import most_accurate_threshold


def accuracy_and_auc(
    dev: LabelledPairs, dev_scores: Sequence[float], test: LabelledPairs, scores: Sequence[float]
) -> str:
    """Table cells: test accuracy at the threshold that is best on dev, test AUC, and dev AUC."""
    threshold = most_accurate_threshold(dev_scores, [label == 1 for label in dev.labels])
    accuracy = np.mean((np.array(scores) >= threshold) == test.labels)
    return f"{accuracy:.1%} | {roc_auc_score(test.labels, scores):.3f} | {roc_auc_score(dev.labels, dev_scores):.3f}"
