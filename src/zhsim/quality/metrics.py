"""A model's predictions for labelled pairs, and their metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard

import datasets
import evaluate
import numpy as np
from tqdm.auto import tqdm

from ..configuration.configuration_base import SimilarityConfig
from ..configuration.configuration_classifier import PairClassifierConfig
from ..pipelines.text_similarity import TextSimilarityPipeline
from ..runtime.loading import check_pairs

type Metrics = dict[str, Any]  # as JSON: each metric, with `pairs`, `intervals` and `confusion_matrix`

_BINS = 10
_RESAMPLES = 1000


@dataclass(frozen=True)
class Predictions:
    """For each pair: its label from 0 to 1, its score, and whether the model calls it similar."""

    labels: np.ndarray
    scores: np.ndarray
    decisions: np.ndarray
    are_probabilities: bool

    @property
    def is_graded(self) -> bool:
        return is_graded(self.labels)


def is_graded(labels: np.ndarray) -> bool:
    return not np.isin(labels, (0, 1)).all()


def gives_probabilities(config: SimilarityConfig) -> TypeGuard[PairClassifierConfig]:
    return hasattr(config, "calibration_scale")


def predict(pipe: TextSimilarityPipeline, dataset: datasets.Dataset) -> Predictions:
    """Score a Dataset from `read_pairs`."""
    columns = dataset[:]
    pairs = list(zip(columns["text"], columns["text_pair"], strict=True))
    check_pairs(pipe, zip(columns["origin"], pairs, strict=True))
    results = list(tqdm(pipe(iter(pairs)), "Scoring", len(pairs), unit=" pairs", mininterval=1, delay=1, smoothing=0))
    return Predictions(
        labels=np.array(columns["label"], dtype=float),
        scores=np.array([result["score"] for result in results]),
        decisions=np.array([result["label"] == "similar" for result in results]),
        are_probabilities=gives_probabilities(pipe.model.config),
    )


class PairMetrics(evaluate.Metric):
    """Accuracy, precision, recall, F1, AUC and calibration error for labels of 0 and 1, or Spearman for grades.

    Example:

        >>> PairMetrics().compute(predictions=[0.9, 0.2], decisions=[True, False], references=[1, 0])["auc"]
        1.0
    """

    def _info(self) -> evaluate.MetricInfo:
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
    ) -> Metrics:
        pairs = Predictions(np.array(references), np.array(predictions), np.array(decisions), are_probabilities)
        sample, rows = _Sample(pairs), len(pairs.labels)
        metrics = {name: value for name, value in sample.metrics(np.arange(rows)).items() if np.isfinite(value)}
        result: Metrics = {"pairs": rows, **metrics}
        if not pairs.is_graded:
            counts = map(int, sample.confusion(np.arange(rows)))
            result["confusion_matrix"] = dict(zip(("tn", "fp", "fn", "tp"), counts, strict=True))
        if resamples:
            random = np.random.default_rng(0)
            drawn = [sample.metrics(random.integers(rows, size=rows)) for _ in range(resamples)]
            result["intervals"] = {
                name: np.nanpercentile([draw[name] for draw in drawn], [2.5, 97.5]).tolist() for name in metrics
            }
            # With no mistake to draw, every resample is perfect. The rule of three gives the bound instead.
            perfect = [name for name, (low, _) in result["intervals"].items() if low == 1]
            result["intervals"] |= {name: [max(0, 1 - 3 / rows), 1.0] for name in perfect}
        return result


def measure(predictions: Predictions, resamples: int = _RESAMPLES) -> Metrics:
    """The metrics that apply, with their 95% bootstrap intervals. One that is undefined is left out."""
    return PairMetrics(keep_in_memory=True).compute(
        predictions=predictions.scores.tolist(),
        decisions=predictions.decisions.tolist(),
        references=predictions.labels.tolist(),
        are_probabilities=predictions.are_probabilities,
        resamples=resamples,
    )


def score_bins(scores: np.ndarray, bins: int = _BINS) -> np.ndarray:
    return np.minimum((scores * bins).astype(int), bins - 1)


class _Sample:
    """Pairs that are sorted once, where scikit-learn's metrics would sort each of the resamples again."""

    def __init__(self, predictions: Predictions) -> None:
        self.predictions, self.is_graded = predictions, is_graded(predictions.labels)
        self.score_levels = np.unique(predictions.scores, return_inverse=True)[1]
        self.label_levels = np.unique(predictions.labels, return_inverse=True)[1]
        self.outcomes = 2 * predictions.labels.astype(int) + predictions.decisions
        self.bins, self.errors = score_bins(predictions.scores), predictions.scores - predictions.labels

    def confusion(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.outcomes[rows], minlength=4)

    @np.errstate(divide="ignore", invalid="ignore")
    def metrics(self, rows: np.ndarray) -> dict[str, float]:
        ranks = _ranks(self.score_levels[rows])
        if self.is_graded:
            label_ranks = _ranks(self.label_levels[rows])
            covariance = (ranks * label_ranks).sum()
            return {"spearman": float(covariance / np.sqrt((ranks**2).sum() * (label_ranks**2).sum()))}
        tn, fp, fn, tp = self.confusion(rows).astype(float)
        metrics = {
            "accuracy": (tp + tn) / len(rows),
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "auc": 0.5
            + (ranks * self.predictions.labels[rows]).sum() / ((tp + fn) * (tn + fp)),  # Mann and Whitney's U
        }
        if self.predictions.are_probabilities:
            metrics["calibration_error"] = np.abs(np.bincount(self.bins[rows], self.errors[rows])).sum() / len(rows)
        return {name: float(value) for name, value in metrics.items()}


def _ranks(levels: np.ndarray) -> np.ndarray:
    """Ranks about a mean of 0. Ties share theirs."""
    counts = np.bincount(levels)
    return (counts.cumsum() - counts / 2 - len(levels) / 2)[levels]
