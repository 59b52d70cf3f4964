"""The figures of an evaluation, as a local `evaluate` metric, which needs no network."""

from collections.abc import Sequence
from typing import Any

import datasets
import evaluate
import numpy as np

from .judged import Judged, is_graded

_BINS = 10
_RESAMPLES = 1000


class PairMetrics(evaluate.Metric):
    """Accuracy, precision, recall, F1, AUC and calibration error for labels of 0 and 1, or Spearman for grades.

    Example:

        >>> PairMetrics().compute(predictions=[0.9, 0.2], decisions=[True, False], references=[1, 0])["auc"]
        1.0
    """

    def _info(self) -> Any:
        kinds = {"predictions": "float64", "decisions": "bool", "references": "float64"}
        return evaluate.MetricInfo(
            description="How well similarity scores, and the decisions made from them, agree with labels.",
            citation="",
            features=datasets.Features({name: datasets.Value(kind) for name, kind in kinds.items()}),
        )

    def _compute(
        self,
        predictions: Sequence[float],
        decisions: Sequence[bool],
        references: Sequence[float],
        are_probabilities: bool = False,
        resamples: int = _RESAMPLES,
    ) -> dict[str, Any]:
        judged = Judged(np.array(references), np.array(predictions), np.array(decisions), are_probabilities)
        sample, rows = _Sample(judged), len(judged.labels)
        figures = {name: value for name, value in sample.figures(np.arange(rows)).items() if np.isfinite(value)}
        result: dict[str, Any] = {"pairs": rows, **figures}
        if not judged.is_graded:
            counts = map(int, sample.confusion(np.arange(rows)))
            result["confusion_matrix"] = dict(zip(("tn", "fp", "fn", "tp"), counts, strict=True))
        if resamples:
            random = np.random.default_rng(0)
            drawn = [sample.figures(random.integers(rows, size=rows)) for _ in range(resamples)]
            result["intervals"] = {
                name: np.nanpercentile([draw[name] for draw in drawn], [2.5, 97.5]).tolist() for name in figures
            }
            # With no mistake to draw, every resample is perfect. The rule of three gives the bound instead.
            perfect = [name for name, (low, _) in result["intervals"].items() if low == 1]
            result["intervals"] |= {name: [max(0, 1 - 3 / rows), 1.0] for name in perfect}
        return result


def measure(judged: Judged, resamples: int = _RESAMPLES) -> dict[str, Any]:
    """The figures that apply, with their 95% bootstrap intervals. One that is undefined is left out."""
    return PairMetrics(keep_in_memory=True).compute(
        predictions=judged.scores.tolist(),
        decisions=judged.decisions.tolist(),
        references=judged.labels.tolist(),
        are_probabilities=judged.are_probabilities,
        resamples=resamples,
    )


def score_bins(scores: np.ndarray, bins: int = _BINS) -> np.ndarray:
    return np.minimum((scores * bins).astype(int), bins - 1)


class _Sample:
    """Pairs that are sorted once, so that the figures of each resample take linear time."""

    def __init__(self, judged: Judged) -> None:
        self.judged, self.is_graded = judged, is_graded(judged.labels)
        self.score_levels = np.unique(judged.scores, return_inverse=True)[1]
        self.label_levels = np.unique(judged.labels, return_inverse=True)[1]
        self.outcomes = 2 * judged.labels.astype(int) + judged.decisions
        self.bins, self.errors = score_bins(judged.scores), judged.scores - judged.labels

    def confusion(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.outcomes[rows], minlength=4)

    @np.errstate(divide="ignore", invalid="ignore")
    def figures(self, rows: np.ndarray) -> dict[str, float]:
        ranks = _ranks(self.score_levels[rows])
        if self.is_graded:
            label_ranks = _ranks(self.label_levels[rows])
            covariance = (ranks * label_ranks).sum()
            return {"spearman": float(covariance / np.sqrt((ranks**2).sum() * (label_ranks**2).sum()))}
        tn, fp, fn, tp = self.confusion(rows).astype(float)
        figures = {
            "accuracy": (tp + tn) / len(rows),
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "auc": 0.5 + (ranks * self.judged.labels[rows]).sum() / ((tp + fn) * (tn + fp)),  # Mann and Whitney's U
        }
        if self.judged.are_probabilities:
            figures["calibration_error"] = np.abs(np.bincount(self.bins[rows], self.errors[rows])).sum() / len(rows)
        return {name: float(value) for name, value in figures.items()}


def _ranks(levels: np.ndarray) -> np.ndarray:
    """Ranks about a mean of 0. Ties share theirs."""
    counts = np.bincount(levels)
    return (counts.cumsum() - counts / 2 - len(levels) / 2)[levels]
