"""An evaluation as one HTML page, with no scripts and nothing to fetch."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from ..model_cards.card import metric_rows
from .metrics import Predictions, score_bins

_MISTAKES = 20
_HISTOGRAM_BINS = 20
_CURVE_POINTS = 400


@dataclass(frozen=True)
class Chart:
    """Named lines in the unit square."""

    title: str
    x_label: str
    y_label: str
    lines: dict[str, list[tuple[float, float]]]
    has_diagonal: bool = False


def render_report(predictions: Predictions, metrics: dict[str, Any], dataset: Any, model_name: str, config: Any) -> str:
    is_similar = predictions.labels >= 0.5
    bins = score_bins(predictions.scores, _HISTOGRAM_BINS)
    histogram = {
        name: np.bincount(bins[rows], minlength=_HISTOGRAM_BINS).tolist()
        for name, rows in (("different", ~is_similar), ("similar", is_similar))
    }
    source = (files(__package__) / "report.html").read_text(encoding="utf-8")
    return (
        Environment(autoescape=True, undefined=StrictUndefined)
        .from_string(source)
        .render(
            model=model_name,
            data=dataset.info.dataset_name,
            metrics=metrics,
            metric_rows=metric_rows(metrics),
            thresholds=sorted({config.threshold_for(0), config.threshold_for(2**62)}),
            is_graded=predictions.is_graded,
            charts=_charts(predictions, is_similar),
            histogram=histogram,
            mistakes=_mistakes(predictions, is_similar, dataset),
        )
    )


def _charts(predictions: Predictions, is_similar: np.ndarray) -> list[Chart]:
    if predictions.is_graded:
        return [
            Chart("Score by grade", "Grade", "Mean score", {"": _bin_means(predictions.labels, predictions.scores)})
        ]
    charts = []
    if is_similar.any() and not is_similar.all():
        thresholds, hits, false_hits = counts_at_thresholds(predictions.scores, is_similar)
        recall, precision = hits / hits[-1], hits / (hits + false_hits)
        accuracy = (hits + false_hits[-1] - false_hits) / len(is_similar)
        by_threshold = {"accuracy": accuracy, "precision": precision, "recall": recall}
        roc = [(0.0, 0.0), *_line(false_hits / false_hits[-1], recall)]
        charts += [
            Chart("ROC curve", "False positive rate", "Recall", {"": roc}, has_diagonal=True),
            Chart("Precision and recall", "Recall", "Precision", {"": _line(recall, precision)}),
            Chart("By threshold", "Threshold", "", {name: _line(thresholds, y) for name, y in by_threshold.items()}),
        ]
    if predictions.are_probabilities:
        line = _bin_means(predictions.scores, predictions.labels)
        charts.append(Chart("Calibration", "Score", "Share that is similar", {"": line}, has_diagonal=True))
    return charts


def _line(x: np.ndarray, y: np.ndarray) -> list[tuple[float, float]]:
    return [(x[i], y[i]) for i in np.unique(np.linspace(0, len(x) - 1, _CURVE_POINTS).astype(int))]


def _bin_means(x: np.ndarray, y: np.ndarray) -> list[tuple[float, float]]:
    bins = score_bins(x)
    return [(x[bins == index].mean(), y[bins == index].mean()) for index in np.unique(bins)]


def _mistakes(predictions: Predictions, is_similar: np.ndarray, dataset: Any) -> dict[str, list[dict[str, Any]]]:
    errors = predictions.scores - predictions.labels
    if predictions.is_graded:
        kinds = {"Scored far above their grade": errors > 0, "Scored far below their grade": errors < 0}
    else:
        kinds = {
            "Different, but called similar": predictions.decisions & ~is_similar,
            "Similar, but called different": ~predictions.decisions & is_similar,
        }
    worst_first = np.argsort(-np.abs(errors), kind="stable")
    return {
        title: [
            dataset[int(row)] | {"score": predictions.scores[row]}
            for row in worst_first[is_kind[worst_first]][:_MISTAKES]
        ]
        for title, is_kind in kinds.items()
    }


def counts_at_thresholds(scores: np.ndarray, is_similar: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores, falling, and how many similar and how many different pairs reach each."""
    values, levels = np.unique(-scores, return_inverse=True)
    similar, different = (np.bincount(levels, weights).cumsum() for weights in (is_similar, ~is_similar))
    return -values, similar, different
