"""For users of transformers' own Trainer: metrics during a run, and a threshold after it."""

from typing import cast

import numpy as np
from datasets import Dataset
from scipy.special import expit
from transformers import EvalPrediction, Trainer

from ..configuration.configuration_base import SimilarityConfig
from ..pipelines.threshold import best_threshold, binary_labels
from .metrics import Predictions, is_graded, measure


def compute_metrics(prediction: EvalPrediction) -> dict[str, float]:
    """For `Trainer(compute_metrics=...)`: the metrics of `evaluate`, at the `threshold` that is best for them."""
    scores, labels = _scores(prediction.predictions), np.asarray(prediction.label_ids, dtype=float)
    threshold = best_threshold(scores, labels >= 0.5)
    metrics = measure(Predictions(labels, scores, scores >= threshold, are_probabilities=False), resamples=0)
    numbers = {name: value for name, value in metrics.items() if isinstance(value, float)}
    return numbers if is_graded(labels) else numbers | {"threshold": threshold}


def fit_threshold(trainer: Trainer, dataset: Dataset | None = None) -> float:
    """Give a Trainer's model the most accurate threshold for held-out pairs, by default its `eval_dataset`.

    `trainer.save_model()` then stores it.
    """
    if (held_out := trainer.eval_dataset if dataset is None else dataset) is None or isinstance(held_out, dict):
        raise ValueError("Fitting needs one set of held-out pairs. Give it as `dataset`, tokenized as for training.")
    output = trainer.predict(held_out)
    if output.label_ids is None:
        raise ValueError('Fitting needs labels, in a column named "label".')
    config = cast(SimilarityConfig, getattr(trainer.model, "config"))  # noqa: B009
    config.set_threshold(
        best_threshold(_scores(output.predictions), binary_labels(np.asarray(output.label_ids) >= 0.5))
    )
    return config.threshold


def _scores(outputs: np.ndarray | tuple[np.ndarray, ...]) -> np.ndarray:
    """HierBert's one column is its score, and a classifier has two logits."""
    logits = np.asarray(outputs[0] if isinstance(outputs, tuple) else outputs, dtype=float)
    return logits[:, 0] if logits.shape[1] == 1 else expit(logits[:, 1] - logits[:, 0])
