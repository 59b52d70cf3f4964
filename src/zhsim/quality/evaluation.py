"""Measures a model on labelled pairs."""

import os
from pathlib import Path
from typing import Unpack

from ..io.outputs import atomic_file, check_output
from ..io.tables.grid import ReadOptions
from ..io.tables.reader import read_pairs
from ..io.tables.sources import Source
from ..model_cards.card import record_results
from ..runtime.loading import ModelSource, as_pipeline
from .metrics import Metrics, measure, predict
from .report import render_report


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
            staged.write_text(render_report(predictions, metrics, dataset, name, pipe.model.config), encoding="utf-8")
    if card and folder is not None:
        record_results(folder, pipe.model.config, dataset.info.dataset_name, metrics)
    return metrics
