"""Measures a model on labelled pairs, and reports that as one HTML page with no scripts and nothing to fetch."""

import os
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from datasets import Dataset
from jinja2 import Environment, StrictUndefined

from ..configuration.configuration_base import SimilarityConfig
from ..io.outputs import atomic_file, check_output
from ..io.tables.grid import ReadOptions
from ..io.tables.reader import read_pairs
from ..io.tables.sources import Source
from ..model_cards.card import metric_rows, record_results
from ..runtime.loading import ModelSource, as_pipeline
from .metrics import Metrics, Predictions, measure, predict, score_bins

_MISTAKES = 20
_HISTOGRAM_BINS = 20
_CURVE_POINTS = 400


def evaluate(
    pairs: Source,
    model: ModelSource = None,
    *,
    html: str | os.PathLike | None = None,
    card: bool = False,
    **reading: Unpack[ReadOptions],
) -> Metrics:
    """The metrics that apply to these labels, with `pairs`, `intervals` and, for 0 and 1, `confusion_matrix`.

    Args:
        pairs: Any source that `read_pairs` takes, with labels.
        model: A checkpoint folder, a Hub repository or a pipeline. None is the default model.
        html: Where to write a report with the curves, the score histogram and the worst mistakes.
        card: Add the metrics to the model card in the checkpoint's folder.
        reading: The fields of `ReadOptions`.
    """
    folder = Path(model) if isinstance(model, str | os.PathLike) and Path(model).is_dir() else None
    if card and folder is None:
        raise ValueError("The metrics can be added only to the card of a model that is named by its folder.")
    if html is not None:
        check_output(Path(html), pairs)
    dataset = read_pairs(pairs, labelled=True, **reading)
    pipe = as_pipeline(model)
    predictions = predict(pipe, dataset)
    metrics = measure(predictions)
    if html is not None:
        name = "The default model" if model is None else Path(pipe.model.name_or_path).resolve().name
        with atomic_file(Path(html)) as staged:
            staged.write_text(_render_report(predictions, metrics, dataset, name, pipe.model.config), encoding="utf-8")
    if card and folder is not None:
        record_results(folder, pipe.model.config, dataset.info.dataset_name, metrics)
    return metrics


@dataclass(frozen=True)
class Chart:
    """Named lines in the unit square."""

    title: str
    x_label: str
    y_label: str
    lines: dict[str, list[tuple[float, float]]]
    has_diagonal: bool = False


def _render_report(
    predictions: Predictions, metrics: Metrics, dataset: Dataset, model_name: str, config: SimilarityConfig
) -> str:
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
    from sklearn.metrics import confusion_matrix_at_thresholds  # slow to import

    charts = []
    if is_similar.any() and not is_similar.all():
        tn, fp, fn, tp, thresholds = confusion_matrix_at_thresholds(is_similar, predictions.scores)
        recall, precision = tp / (tp + fn), tp / (tp + fp)
        by_threshold = {"accuracy": (tp + tn) / len(is_similar), "precision": precision, "recall": recall}
        roc = [(0.0, 0.0), *_line(fp / (fp + tn), recall)]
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


def _mistakes(predictions: Predictions, is_similar: np.ndarray, dataset: Dataset) -> dict[str, list[dict[str, Any]]]:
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
