"""Measures a model on labelled pairs, and reports that as one HTML page with no scripts and nothing to fetch."""

import os
from pathlib import Path
from typing import Unpack

import numpy as np
from datasets import Dataset

from ..configuration.configuration_base import SimilarityConfig
from ..io.language import check_language, in_language, render
from ..io.language import gettext as _
from ..io.outputs import atomic_file, check_output
from ..io.tables.grid import ReadOptions
from ..io.tables.reader import read_pairs
from ..io.tables.sources import Source
from ..model_cards.card import metric_rows, record_results
from ..runtime.loading import ModelSource, as_pipeline
from ..search.indexing import IndexSource
from .charts import Chart, line
from .faq import evaluate_index
from .metrics import Metrics, Predictions, measure, predict, score_bins

_MISTAKES = 50
_HISTOGRAM_BINS = 20


def evaluate(
    pairs: Source,
    model: ModelSource = None,
    *,
    index: IndexSource | None = None,
    language: str | None = None,
    html: str | os.PathLike | None = None,
    card: bool = False,
    **reading: Unpack[ReadOptions],
) -> Metrics:
    """The metrics that apply to these labels, with `pairs`, `intervals` and, for 0 and 1, `confusion_matrix`.

    Args:
        pairs: Any source that `read_pairs` takes, with labels.
        model: A checkpoint folder, a Hub repository or a pipeline. None is the default model.
        index: Measure this index instead. `pairs` then has queries, each with its right entry or answer, or nothing.
        language: Of the report: "en" or "zh". By default it is the locale's.
        html: Where to write a report with the curves, the score histogram and the worst mistakes.
        card: Add the metrics to the model card in the checkpoint's folder.
        reading: The fields of `ReadOptions`.
    """
    folder = Path(model) if isinstance(model, str | os.PathLike) and Path(model).is_dir() else None
    if card and folder is None:
        raise ValueError("The metrics can be added only to the card of a model that is named by its folder.")
    if html is not None:
        check_output(Path(html), pairs)
    check_language(language)
    if index is not None:
        if card:
            raise ValueError("An index has no card. Give `card` or `index`, not both.")
        with in_language(language):
            return evaluate_index(pairs, index, model, html, reading)
    dataset = read_pairs(pairs, labelled=True, **reading)
    pipe = as_pipeline(model)
    predictions = predict(pipe, dataset)
    metrics = measure(predictions)
    if html is not None:
        with in_language(language), atomic_file(Path(html)) as staged:
            name = _("The default model") if model is None else Path(pipe.model.name_or_path).resolve().name
            staged.write_text(_render_report(predictions, metrics, dataset, name, pipe.model.config), encoding="utf-8")
    if card and folder is not None:
        record_results(folder, pipe.model.config, dataset.info.dataset_name, metrics)
    return metrics


def _render_report(
    predictions: Predictions, metrics: Metrics, dataset: Dataset, model_name: str, config: SimilarityConfig
) -> str:
    is_similar = predictions.labels >= 0.5
    bins = score_bins(predictions.scores, _HISTOGRAM_BINS)
    histogram = {
        name: np.bincount(bins[rows], minlength=_HISTOGRAM_BINS).tolist()
        for name, rows in ((_("Different"), ~is_similar), (_("Similar"), is_similar))
    }
    thresholds = [round(config.threshold_for(*lengths), 3) for lengths in ((0, 0), (0, 2**62), (2**62, 2**62))]
    marks = thresholds[:1] if len(set(thresholds)) == 1 else []
    return render(
        "quality/report.html",
        model=model_name,
        data=dataset.info.dataset_name,
        metrics=metrics,
        metric_rows=translated_rows(metrics),
        thresholds=thresholds,
        marks=marks,
        is_graded=predictions.is_graded,
        charts=_charts(predictions, is_similar, marks),
        histogram=histogram,
        mistakes=_mistakes(predictions, is_similar, dataset),
    )


def translated_rows(metrics: Metrics) -> list[tuple[str, str, str]]:
    """Each metric's name, value and interval."""
    names = {
        "Accuracy": _("Accuracy"),
        "Precision": _("Precision"),
        "Recall": _("Recall"),
        "Calibration error": _("Calibration error"),
    }
    return [(names.get(name, name), value, interval) for name, value, interval in metric_rows(metrics)]


def _charts(predictions: Predictions, is_similar: np.ndarray, marks: list[float]) -> list[Chart]:
    if predictions.is_graded:
        means = _bin_means(predictions.labels, predictions.scores)
        return [Chart(_("Score by grade"), _("Grade"), _("Mean score"), {"": means})]
    from sklearn.metrics import confusion_matrix_at_thresholds  # slow to import

    charts = []
    if is_similar.any() and not is_similar.all():
        tn, fp, fn, tp, thresholds = confusion_matrix_at_thresholds(is_similar, predictions.scores)
        recall, precision = tp / (tp + fn), tp / (tp + fp)
        metrics = {_("Accuracy"): (tp + tn) / len(is_similar), _("Precision"): precision, _("Recall"): recall}
        by_threshold = {name: line(thresholds, values) for name, values in metrics.items()}
        roc = [(0.0, 0.0), *line(fp / (fp + tn), recall)]
        charts += [
            Chart(_("ROC curve"), _("False positive rate"), _("Recall"), {"": roc}, has_diagonal=True),
            Chart(_("Precision and recall"), _("Recall"), _("Precision"), {"": line(recall, precision)}),
            Chart(_("By threshold"), _("Threshold"), "", by_threshold, marks=marks),
        ]
    if predictions.are_probabilities:
        means = _bin_means(predictions.scores, predictions.labels)
        charts.append(Chart(_("Calibration"), _("Score"), _("Share that is similar"), {"": means}, has_diagonal=True))
    return charts


def _bin_means(x: np.ndarray, y: np.ndarray) -> list[tuple[float, float]]:
    bins = score_bins(x)
    return [(x[bins == index].mean(), y[bins == index].mean()) for index in np.unique(bins)]


def _mistakes(predictions: Predictions, is_similar: np.ndarray, dataset: Dataset) -> dict[str, tuple[list[dict], int]]:
    """The worst of each kind, and the count of all."""
    errors = predictions.scores - predictions.labels
    if predictions.is_graded:
        kinds = {_("Scored far above their grade"): errors > 0, _("Scored far below their grade"): errors < 0}
    else:
        kinds = {
            _("Different, but called similar"): predictions.decisions & ~is_similar,
            _("Similar, but called different"): ~predictions.decisions & is_similar,
        }
    worst_first = np.argsort(-np.abs(errors), kind="stable")
    worst = {title: worst_first[is_kind[worst_first]].tolist() for title, is_kind in kinds.items()}
    return {
        title: ([dataset[row] | {"score": predictions.scores[row]} for row in rows[:_MISTAKES]], len(rows))
        for title, rows in worst.items()
    }
