"""Fits ERAMM's probabilities, and either model's threshold, to labelled pairs."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from ..configuration.configuration_base import SimilarityConfig
from ..pipelines.threshold import best_threshold, binary_labels
from .metrics import Predictions, gives_probabilities

_PAIRS_PER_PIECE = 300
_MAX_PIECES = 5
_MIN_SLOPE = 0.02  # above 0, so that calibration keeps the order of the scores
_MIN_SPREAD = 1e-3  # a steeper line would magnify rounding errors
_THRESHOLD_RESAMPLES = 50
_FOLDS = 5


@dataclass(frozen=True)
class Calibration:
    """A rising, bent line from ERAMM's raw margin to the log-odds of "similar", and a threshold on the result."""

    scale: float = 1.0
    bias: float = 0.0
    bends: list[list[float]] = field(default_factory=list)
    threshold: float = 0.5

    def store(self, config: SimilarityConfig) -> None:
        config.set_threshold(self.threshold)
        if gives_probabilities(config):
            config.calibration_scale, config.calibration_bias = self.scale, self.bias
            config.calibration_bends = self.bends

    def apply(self, raw: Predictions) -> Predictions:
        """What a model that stores this would make of the pairs."""
        scores = raw.scores
        if raw.are_probabilities:
            margins = _margins(scores)
            bent = sum(change * np.maximum(margins - start, 0) for start, change in self.bends)
            scores = np.where(scores == 1, 1, expit(self.scale * margins + self.bias + bent))
        return replace(raw, scores=scores, decisions=scores >= self.threshold)


def check_precision(precision: float | None) -> None:
    if precision is not None and not 0 < precision <= 1:
        raise ValueError(f"The precision must be above 0 and at most 1, such as 0.95, not {precision:g}.")


def fit(raw: Predictions, precision: float | None = None) -> Calibration:
    """Fit to the scores of an uncalibrated model. A grade counts as similar from half of the scale."""
    is_similar = binary_labels(raw.labels >= 0.5)
    calibration = _fit_line(raw.scores, raw.labels) if raw.are_probabilities else Calibration()
    scores = calibration.apply(raw).scores
    if precision is None:
        return replace(calibration, threshold=_steady_threshold(scores, is_similar))
    return replace(calibration, threshold=best_threshold(scores, is_similar, precision))


def cross_fit(raw: Predictions, precision: float | None = None) -> Predictions:
    """Each pair, as judged by a fit that did not see it. Figures on the fitted pairs would flatter the model."""
    shuffled = np.random.default_rng(0).permutation(len(raw.labels))
    folds = np.empty_like(shuffled)
    folds[shuffled[np.argsort(raw.labels[shuffled], kind="stable")]] = np.arange(len(folds)) % _FOLDS
    scores, decisions = raw.scores.copy(), np.zeros(len(folds), dtype=bool)
    for fold in np.unique(folds):
        seen, unseen = folds != fold, folds == fold
        others = replace(raw, labels=raw.labels[seen], scores=raw.scores[seen])
        predictions = fit(others, precision).apply(raw)
        scores[unseen], decisions[unseen] = predictions.scores[unseen], predictions.decisions[unseen]
    return replace(raw, scores=scores, decisions=decisions)


def _fit_line(scores: np.ndarray, labels: np.ndarray) -> Calibration:
    """Platt's logistic fit, with a slope for each range of margins, because a trained head's margins saturate."""
    is_modelled = scores < 1  # equal texts score 1 by rule
    if not is_modelled.any():
        return Calibration()
    margins, labels = _margins(scores[is_modelled]), labels[is_modelled]
    pieces = int(np.clip(len(margins) // _PAIRS_PER_PIECE, 1, _MAX_PIECES))
    knots = np.unique(np.quantile(margins, np.arange(1, pieces) / pieces))
    ranges = pairwise([-np.inf, *knots, np.inf])
    parts = np.column_stack([margins.clip(low, high) for low, high in ranges])
    # Standardised, because a barely trained head's margins lie close together.
    means, spread = parts.mean(0), max(margins.std(), _MIN_SPREAD)
    features = np.column_stack([(parts - means) / spread, np.ones_like(margins)])
    # Platt's targets, just inside 0 and 1, keep the slopes finite when the scores part the labels perfectly.
    low, high = 1 / ((1 - labels).sum() + 2), (labels.sum() + 1) / (labels.sum() + 2)
    targets = low + (high - low) * labels

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = features @ weights
        return (np.logaddexp(0, odds) - targets * odds).sum(), (expit(odds) - targets) @ features

    bounds = [(_MIN_SLOPE, None)] * (len(knots) + 1) + [(None, None)]
    weights = minimize(loss_and_gradient, np.full(len(bounds), 0.5), jac=True, bounds=bounds).x
    slopes = (weights[:-1] / spread).tolist()
    offset = weights[-1] - np.dot(slopes, means)
    bends = [[float(knot), after - before] for knot, (before, after) in zip(knots, pairwise(slopes), strict=True)]
    return Calibration(scale=slopes[0], bias=float(offset + np.dot(slopes[1:], knots)), bends=bends)


def _steady_threshold(scores: np.ndarray, is_similar: np.ndarray) -> float:
    """The mean of the most accurate thresholds of resamples. Accuracy is flat near its peak, so one alone is noisy."""
    similar, different = scores[is_similar], scores[~is_similar]
    if similar.min() > different.max():
        return float(similar.min() + different.max()) / 2
    random, labels = np.random.default_rng(0), np.sort(is_similar)
    resamples = (
        np.concatenate([random.choice(group, len(group)) for group in (different, similar)])
        for _ in range(_THRESHOLD_RESAMPLES)
    )
    return float(np.mean([best_threshold(resample, labels) for resample in resamples]))


def _margins(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(1e-30, 1 - 1e-9))
