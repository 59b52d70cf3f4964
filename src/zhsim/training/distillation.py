"""Trains a smaller student to give a teacher's scores."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..configuration.configuration_base import SimilarityConfig
from ..io.tables.sources import Source
from ..model_cards.card import hub_name
from ..modeling.modeling_base import SimilarityModel
from ..modeling.modeling_baseline import CharacterModel
from ..modeling.modeling_classifier import PairClassifier
from ..modeling.tokenization_zhsim import ZhsimTokenizer
from ..quality.fitting import Calibration
from ..quality.metrics import Metrics, measure
from ..runtime.loading import is_hierbert, load_weights
from .data import DataOptions, TrainingData, read_tables
from .examples import Example
from .narrowing import NARROW_LAYERS, can_narrow, narrow_model
from .objective import Objective
from .recipe import SCRATCH_RATES, Recipe, default_arguments
from .run import TrainingRun, calibrate_or_warn
from .student import PairDistillation, SentenceDistillation, make_student, sentence_pairs, without_dropout
from .trainer import predict_examples, speaking_only_in_the_main_process

_DEPTH_RATIO = 4
_NARROW_WIDTH, _MIN_NARROW_PAIRS = 128, 200_000
_SHALLOW_RATE = 2e-4
_SHALLOW_RECIPE = Recipe(head_learning_rate=3e-4, loss="imitation")
_NARROW_RECIPE = Recipe(head_learning_rate=SCRATCH_RATES[1], loss="imitation", is_from_scratch=True)


def distill(
    teacher: str | os.PathLike | None,
    train: Source,
    output: str | os.PathLike,
    *,
    dev: Source | None = None,
    student: str | os.PathLike | None = None,
    layers: int | None = None,
    width: int | None = None,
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
        student: A checkpoint with an ERAMM teacher's vocabulary, such as a cross-encoder, to cut the student from.
            By default it is cut from the teacher.
        layers: The student's depth. By default, a quarter of the teacher's, or 2 for a narrow student.
        width: An ERAMM student's width. At less than the teacher's, its layers are new, and need many pairs.
            By default that is 128 from 200,000 pairs, unless `layers` is given.

    The other arguments are those of `train`.
    """
    run = TrainingRun(Path(output), epochs, resume, **options)
    tables = read_tables(train, dev, DataOptions(), run.seed, run.reading)
    has_labels = "label" in tables[0].column_names
    has_dev_labels = "label" in (tables[1] or tables[0]).column_names
    teacher_model, tokenizer = load_weights(teacher, "Distilling")
    teacher_model.check_has_states("Distilling")
    teacher_model.check_can_score()
    source = teacher_model
    if student is not None:
        source, tokenizer = _load_source(student, teacher_model, tokenizer)
    data = TrainingData(tables, tokenizer, run.seed)
    layers, width = _choose_size(source, layers, width, data.pairs)
    examples, given = data.train, run.given
    if width is None:
        model, recipe = make_student(source, layers, is_teacher=student is None), _SHALLOW_RECIPE
        given = {"learning_rate": _SHALLOW_RATE} | given
    else:
        model, recipe = without_dropout(narrow_model(source, layers, width, run.seed)), _NARROW_RECIPE
    objective: Objective
    if is_hierbert(model) and is_hierbert(teacher_model):
        objective = SentenceDistillation(model, teacher_model, recipe)
        examples = sentence_pairs(examples, teacher_model.config.max_sentences)
    else:
        model.config.head_trained = True
        objective = PairDistillation(
            cast(PairClassifier, model), cast(PairClassifier, teacher_model), recipe, has_labels
        )
    run.configure(default_arguments(model, recipe, len(examples), given))
    with speaking_only_in_the_main_process(run.arguments):
        teacher_model.to(run.arguments.device)
        if has_dev_labels:
            data.check_dev(add_negatives=False)
            Calibration().store(model.config)
        else:
            taught = predict_examples(Objective(teacher_model, recipe), data.dev, run.arguments).scores
            data.dev = [replace(example, label=score) for example, score in zip(data.dev, taught, strict=True)]
        start = {"teacher": teacher, "student": student, "layers": layers, "width": width}
        if not run.begin(model, recipe, data, start):
            return {}
        predictions = run.optimize(objective, examples, data.dev)
    if not run.arguments.should_save:
        return {}
    if has_dev_labels:
        metrics = calibrate_or_warn(model.config, predictions, None)
    else:
        metrics = {"threshold": model.config.threshold, **measure(predictions)}
        metrics["agreement"] = _agreement(model.config, data.dev, predictions.scores)
        data.dev_name += ", against the teacher's scores"
    run.finish(
        model, tokenizer, hub_name(teacher_model.name_or_path), data.dev_name, metrics, was_fitted=has_dev_labels
    )
    return metrics


def _load_source(
    name: str | os.PathLike, teacher: SimilarityModel, teachers_tokenizer: ZhsimTokenizer
) -> tuple[SimilarityModel, ZhsimTokenizer]:
    source, tokenizer = load_weights(name, "Distilling")
    if is_hierbert(teacher) or is_hierbert(source) or isinstance(source, CharacterModel):
        raise ValueError("`student` must be an ERAMM or a cross-encoder, and its teacher an ERAMM.")
    if tokenizer.get_vocab() != teachers_tokenizer.get_vocab():
        raise ValueError(f"{name} has another vocabulary than the teacher. Make both from one backbone.")
    return source, tokenizer


def _choose_size(teacher: SimilarityModel, layers: int | None, width: int | None, pairs: int) -> tuple[int, int | None]:
    """The student's layers, and its width if that is not the teacher's."""
    backbone = teacher.config.text_config
    if (layers, width) == (None, None) and pairs >= _MIN_NARROW_PAIRS and can_narrow(teacher):
        width = min(_NARROW_WIDTH, backbone.hidden_size)
    if width in (None, backbone.hidden_size):
        return max(1, backbone.num_hidden_layers // _DEPTH_RATIO) if layers is None else layers, None
    return NARROW_LAYERS if layers is None else layers, width


def _agreement(config: SimilarityConfig, taught: list[Example], scores: np.ndarray) -> float:
    thresholds = np.array([config.threshold_for(example.characters) for example in taught])
    return float(np.mean((scores >= thresholds) == ([example.label for example in taught] >= thresholds)))
