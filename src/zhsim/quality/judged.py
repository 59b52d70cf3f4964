"""Labelled pairs with what a model made of them."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ..origins import read_with_origins


@dataclass(frozen=True)
class Judged:
    """For each pair: its label from 0 to 1, its score, and whether the model calls it similar."""

    labels: np.ndarray
    scores: np.ndarray
    decisions: np.ndarray
    are_probabilities: bool

    @property
    def is_graded(self) -> bool:
        return is_graded(self.labels)


def is_graded(labels: Any) -> bool:
    return not np.isin(labels, (0, 1)).all()


def gives_probabilities(config: Any) -> bool:
    return hasattr(config, "calibration_scale")


def judge(pipe: Any, dataset: Any) -> Judged:
    """Score a Dataset from `read_pairs`."""
    pipe.model.check_can_score()
    columns = dataset[:]
    pairs = list(zip(columns["text"], columns["text_pair"], strict=True))
    deque(read_with_origins(pipe.read, zip(columns["origin"], pairs, strict=True)), maxlen=0)
    results = list(tqdm(pipe(iter(pairs)), "Scoring", len(pairs), unit=" pairs", mininterval=1, delay=1, smoothing=0))
    return Judged(
        labels=np.array(columns["label"], dtype=float),
        scores=np.array([result["score"] for result in results]),
        decisions=np.array([result["label"] == "similar" for result in results]),
        are_probabilities=gives_probabilities(pipe.model.config),
    )
