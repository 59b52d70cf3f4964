"""Fine-tuning: from a user's pairs to a calibrated checkpoint with its card."""

import os
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, cast

from ..convert.architectures import ARCHITECTURES
from ..convert.checkpoint import build
from ..io.tables.sources import Source
from ..model_cards.card import hub_name
from ..modeling.modeling_base import SimilarityModel
from ..modeling.modeling_classifier import PairClassifier
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity
from ..modeling.tokenization_zhsim import ZhsimTokenizer
from ..pipelines.text_similarity import TextSimilarityPipeline
from ..quality.corpus_statistics import MIN_DOCUMENTS, fit_statistics, has_statistics
from ..quality.faq import check_reranker
from ..quality.fitting import Calibration, check_precision
from ..quality.metrics import Metrics, Predictions
from ..runtime.loading import is_hierbert, load_weights
from .data import DataOptions, TrainingData, read_tables
from .document_stage import fit_topics, remove_topics, sentence_vectors
from .examples import distinct_texts
from .narrowing import NARROW_LAYERS, narrow_model
from .objective import ClassifierObjective, EmbeddingObjective
from .recipe import Recipe, RecipeOptions, choose_recipe, default_arguments
from .run import TrainingRun, calibrate_or_warn
from .trainer import predict_examples, speaking_only_in_the_main_process


@dataclass(frozen=True)
class ModelOptions:
    """The model that a run starts from.

    Args:
        backbone, layers, preset: For a new model, as in `from_backbone`.
        width: Give a new ERAMM small, untrained layers of this width, 2 of them unless `layers` is given.
        long_text: What ERAMM reads of a long text, in training and afterwards: "all", "cut" or "summary".
    """

    backbone: str | os.PathLike | None = None
    layers: int | None = None
    preset: str | None = None
    width: int | None = None
    long_text: str | None = None


def train(
    model: str | os.PathLike,
    train: Source,
    output: str | os.PathLike,
    *,
    dev: Source | None = None,
    epochs: float | None = None,
    precision: float | None = None,
    resume: bool = False,
    **options: Any,
) -> Metrics:
    """Train, keep the weights that rank the dev pairs best, calibrate them, and save them with a card.

    Returns what `calibrate` does. That is empty in all but the main process, and for a run that had finished already.

    Args:
        model: "eramm" or "hierbert" for a new model, or a checkpoint's folder or Hub repository.
        train: Any source that `read_pairs` takes.
        output: A new or empty folder.
        dev: Pairs to choose and calibrate on. By default a tenth of `train`, up to 5,000, is held out.
        epochs: By default 3, or 1 for documents, and up to 10 for few pairs.
        precision: Choose the threshold for this precision.
        resume: Go on with the run in `output`, if there is one.
        options: The fields of `DataOptions`, `ModelOptions`, `RecipeOptions`, `ReadOptions` and `TrainingArguments`,
            and the `endpoint` of `push`.
    """
    check_precision(precision)
    source, start, given = _take(options, DataOptions), _take(options, ModelOptions), _take(options, RecipeOptions)
    run = TrainingRun(Path(output), epochs, resume, **options)
    tables = read_tables(train, dev, source, run.seed, run.reading)
    network, tokenizer, base_model = _open_model(model, start, run.seed)
    data = TrainingData(tables, tokenizer, run.seed)
    recipe = choose_recipe(network, data, given, is_from_scratch=start.width is not None)
    run.configure(default_arguments(network, recipe, data.pairs, run.given))
    with speaking_only_in_the_main_process(run.arguments):
        data.check_dev(add_negatives=recipe.loss == "in-batch")
        if not run.begin(network, recipe, data, {"model": model} | asdict(start)):
            return {}
        if is_hierbert(network):
            predictions = _train_hierbert(network, recipe, data, run)
        else:
            smoothing = run.arguments.label_smoothing_factor
            objective = ClassifierObjective(cast(PairClassifier, network), recipe, smoothing, data.train)
            predictions = run.optimize(objective, data.train, data.dev)
    if not run.arguments.should_save:
        return {}
    if recipe.lora:  # an ordinary checkpoint loads without peft
        network.backbone = network.backbone.merge_and_unload()  # type: ignore[operator]
    metrics = calibrate_or_warn(network.config, predictions, precision)
    if source.faq and dev is None and tables[1] is not None and network.config.model_type == "eramm":
        reranker = TextSimilarityPipeline(network.eval(), tokenizer, device=network.device)
        network.config.reranker_weight = check_reranker(
            reranker, train, set(tables[1]["text"]), source.miner, run.reading
        )
    run.finish(network, tokenizer, base_model, data.dev_name, metrics)
    return metrics


def _take[Group: (DataOptions, ModelOptions, RecipeOptions)](options: dict[str, Any], group: type[Group]) -> Group:
    return group(**{field.name: options.pop(field.name) for field in fields(group) if field.name in options})


def _open_model(
    name: str | os.PathLike, start: ModelOptions, seed: int
) -> tuple[SimilarityModel, ZhsimTokenizer, str | None]:
    """An uncalibrated fp32 model for an architecture or a checkpoint, its tokenizer, and its base on the Hub."""
    if name in ARCHITECTURES:
        model, tokenizer, source = build(str(name), start.backbone, start.layers, start.preset, seed, {})
        if start.width is not None:
            model = narrow_model(model, start.layers or NARROW_LAYERS, start.width, seed)
    elif (start.backbone, start.layers, start.preset, start.width) != (None,) * 4:
        raise ValueError(
            f"`backbone`, `layers`, `width` and `preset` make a new eramm or hierbert, and {name} is no architecture."
        )
    else:
        (model, tokenizer), source = load_weights(name, "Training"), os.fspath(name)
    if start.long_text is not None:
        tokenizer.check_long_text(start.long_text)
        tokenizer.long_text = start.long_text
    Calibration().store(model.config)
    if isinstance(model, PairClassifier):
        model.config.head_trained, model.config.reranker_weight = True, None
    return model.float(), tokenizer, hub_name(source)


def _train_hierbert(
    model: HierBertForLongTextSimilarity, recipe: Recipe, data: TrainingData, run: TrainingRun
) -> Predictions:
    objective = EmbeddingObjective(model, recipe, run.arguments.label_smoothing_factor, data.train)
    if recipe.stage != "document":
        return run.optimize(objective, data.train, data.dev)
    remove_topics(model)
    model.to(run.arguments.device).eval()
    objective.sentence_vectors = vectors = sentence_vectors(model, distinct_texts(data.train + data.dev), run.arguments)
    texts = [text.segments for text in distinct_texts(data.train)]
    if has_statistics(model.config) and len(texts) >= MIN_DOCUMENTS:
        fit_statistics(model, texts, vectors)
    if data.are_documents:
        data.pair_up(model, vectors)
    predictions = run.optimize(objective, data.train, data.dev)
    has_topics = not data.are_documents and fit_topics(model, data.train)
    return predict_examples(objective, data.dev, run.arguments) if has_topics else predictions
