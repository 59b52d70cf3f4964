"""Trains a shallower student to give a teacher's scores."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..configuration.configuration_base import SimilarityConfig
from ..io.tables.sources import Source
from ..model_cards.card import hub_name
from ..modeling.modeling_classifier import PairClassifier
from ..quality.fitting import Calibration
from ..quality.metrics import Metrics, measure
from ..runtime.loading import is_hierbert, load_weights
from .data import DataOptions, TrainingData, read_tables
from .examples import Example
from .objective import Objective
from .recipe import Recipe, default_arguments
from .run import TrainingRun, calibrate_or_warn
from .student import SentenceDistillation, StateDistillation, make_student, sentence_pairs
from .trainer import predict_examples, speaking_only_in_the_main_process

_DEPTH_RATIO = 4
_LEARNING_RATE, _HEAD_LEARNING_RATE = 2e-4, 3e-4


def distill(
    teacher: str | os.PathLike | None,
    train: Source,
    output: str | os.PathLike,
    *,
    dev: Source | None = None,
    layers: int | None = None,
    epochs: float | None = None,
    resume: bool = False,
    **options: Any,
) -> Metrics:
    """Train and save a student of `teacher`, and return its metrics on the dev pairs.

    With dev labels the student is calibrated on them, and the metrics are those of `train`. Without, it keeps the
    teacher's calibration and threshold, and `spearman` and `agreement` compare it with the teacher.

    Args:
        teacher: A trained checkpoint's folder or Hub repository. None is the default model.
        train: Any source that `read_pairs` takes. Labels are optional.
        layers: The student's depth. By default, a quarter of the teacher's.

    The other arguments are those of `train`.
    """
    run = TrainingRun(Path(output), epochs, resume, **options)
    tables = read_tables(train, dev, DataOptions(), run.seed, run.reading)
    has_labels = "label" in tables[0].column_names
    has_dev_labels = "label" in (tables[1] or tables[0]).column_names
    teacher_model, tokenizer = load_weights(teacher, "Distilling")
    teacher_model.check_has_states("Distilling")
    teacher_model.check_can_score()
    if layers is None:
        layers = max(1, teacher_model.config.text_config.num_hidden_layers // _DEPTH_RATIO)
    student, data = make_student(teacher_model, layers), TrainingData(tables, tokenizer, run.seed)
    recipe, examples = Recipe(_HEAD_LEARNING_RATE, "imitation"), data.train
    objective: Objective
    if is_hierbert(student) and is_hierbert(teacher_model):
        objective, examples = (
            SentenceDistillation(student, teacher_model, recipe),
            sentence_pairs(examples, teacher_model.config.max_sentences),
        )
    else:
        objective = StateDistillation(
            cast(PairClassifier, student), cast(PairClassifier, teacher_model), recipe, has_labels
        )
    run.configure(default_arguments(student, recipe, len(examples), {"learning_rate": _LEARNING_RATE} | run.given))

    with speaking_only_in_the_main_process(run.arguments):
        teacher_model.to(run.arguments.device)
        if has_dev_labels:
            data.check_dev(add_negatives=False)
            Calibration().store(student.config)
        else:
            taught = predict_examples(Objective(teacher_model, recipe), data.dev, run.arguments).scores
            data.dev = [replace(example, label=score) for example, score in zip(data.dev, taught, strict=True)]
        if not run.begin(student, recipe, data, {"teacher": teacher, "layers": layers}):
            return {}
        predictions = run.optimize(objective, examples, data.dev)
    if not run.arguments.should_save:
        return {}
    if has_dev_labels:
        metrics = calibrate_or_warn(student.config, predictions, None)
    else:
        metrics = {"threshold": student.config.threshold, **measure(predictions)}
        metrics["agreement"] = _agreement(student.config, data.dev, predictions.scores)
        data.dev_name += ", against the teacher's scores"
    run.finish(
        student, tokenizer, hub_name(teacher_model.name_or_path), data.dev_name, metrics, was_fitted=has_dev_labels
    )
    return metrics


def _agreement(config: SimilarityConfig, taught: list[Example], scores: np.ndarray) -> float:
    thresholds = np.array([config.threshold_for(example.characters) for example in taught])
    return float(np.mean((scores >= thresholds) == ([example.label for example in taught] >= thresholds)))
