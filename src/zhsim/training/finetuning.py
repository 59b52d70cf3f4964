"""Fine-tuning: from a user's pairs to a calibrated checkpoint with its card."""

import os
from pathlib import Path
from typing import Any

from transformers import TrainingArguments

from ..convert.architectures import ARCHITECTURES
from ..convert.checkpoint import build
from ..io.tables.sources import Source
from ..model_cards import hub_name
from ..modeling.modeling_baseline import CharacterModel
from ..quality.corpus_statistics import MIN_DOCUMENTS, fit_statistics, has_statistics
from ..quality.fitting import Calibration, check_precision
from ..runtime.extras import require_extra
from ..runtime.loading import ModelSource, load_weights
from .data import TrainingData, mine_tables, read_tables
from .document_stage import fit_topics, remove_topics, sentence_vectors
from .examples import distinct_texts
from .objective import Objective
from .recipe import Recipe, choose_recipe, default_arguments
from .run import TrainingRun, calibrate_or_warn
from .trainer import predict_examples, speaking_only_in_the_main_process


def train(
    model: str | os.PathLike,
    train: Source,
    output: str | os.PathLike,
    *,
    dev: Source | None = None,
    documents: bool = False,
    faq: bool = False,
    negatives: Source | None = None,
    miner: ModelSource = None,
    backbone: str | os.PathLike | None = None,
    layers: int | None = None,
    preset: str | None = None,
    long_text: str | None = None,
    epochs: float | None = None,
    head_learning_rate: float | None = None,
    loss: str | None = None,
    stage: str | None = None,
    lora: int | None = None,
    r_drop: float = 0.0,
    precision: float | None = None,
    resume: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Train, keep the weights that rank the dev pairs best, calibrate them, and save them with a card.

    Returns what `calibrate` does. That is empty in all but the main process, and for a run that had finished already.

    Args:
        model: "eramm" or "hierbert" for a new model, or a checkpoint's folder or Hub repository.
        train: Any source that `read_pairs` takes.
        output: A new or empty folder.
        dev: Pairs to choose and calibrate on. By default a tenth of `train`, up to 5,000, is held out.
        documents: For HierBert: `train` holds single documents with no labels, and their neighbours make the pairs.
        faq: `train` holds questions with their answers, which `faq_pairs` turns into pairs.
        negatives: A bank of texts, from which `mine_negatives` adds a different pair for each similar one.
        miner: The HierBert that finds the negatives for those two. None is the default model.
        backbone, layers, preset: For a new model, as in `from_backbone`.
        long_text: What ERAMM reads of a long text, in training and afterwards: "all", "cut" or "summary".
        epochs: By default 3, or 1 for documents, and up to 10 for few pairs.
        head_learning_rate: For the layers after the backbone. `learning_rate` is the backbone's.
        loss: For HierBert: "cosent", "contrastive" or "in-batch".
        stage: What of HierBert trains: "sentence", "document" or "both".
        lora: Train the backbone by LoRA of this rank. The adapters are merged at the end.
        r_drop: The weight of a loss that makes two passes with dropout agree.
        precision: Choose the threshold for this precision.
        resume: Go on with the run in `output`, if there is one.
        options: The fields of `TrainingArguments` and of `ReadOptions`, and the `endpoint` of `push`.
    """
    check_precision(precision)
    run = TrainingRun(Path(output), epochs, resume, options)
    if documents + faq + (negatives is not None) > 1:
        raise ValueError("Give only one of `documents=True`, `faq=True` and `negatives`.")
    if faq or negatives is not None:
        tables = mine_tables(train, dev, negatives, miner, run.seed, run.reading)
    else:
        tables = read_tables(train, dev, documents, run.reading)
    network, tokenizer, base_model = open_model(model, backbone, layers, preset, long_text, run.seed)
    data = TrainingData(tables, tokenizer, run.seed)
    recipe = choose_recipe(
        network, data, loss=loss, stage=stage, head_learning_rate=head_learning_rate, lora=lora, r_drop=r_drop
    )
    run.configure(default_arguments(network, recipe, data.pairs, run.given))
    with speaking_only_in_the_main_process(run.arguments):
        data.check_dev(add_negatives=recipe.loss == "in-batch")
        start = {"model": model, "backbone": backbone, "layers": layers, "preset": preset, "long_text": long_text}
        if not run.begin(network, recipe, data, start):
            return {}
        objective = _objective(network, recipe, run.arguments, data)
        predictions = run.optimize(objective, data.train, data.dev)
        if recipe.stage == "document" and not documents and fit_topics(network, data.train):
            predictions = predict_examples(objective, data.dev, run.arguments)
    if not run.arguments.should_save:
        return {}
    merge_adapters(network, recipe)
    metrics = calibrate_or_warn(network.config, predictions, precision)
    run.finish(network, tokenizer, base_model, data.dev_name, metrics)
    return metrics


def _objective(model: Any, recipe: Recipe, arguments: TrainingArguments, data: TrainingData) -> Objective:
    objective = Objective(model, recipe, data.train, arguments.label_smoothing_factor)
    if recipe.stage == "document":
        remove_topics(model)
        model.to(arguments.device).eval()
        objective.sentence_vectors = vectors = sentence_vectors(model, distinct_texts(data.train + data.dev), arguments)
        texts = [text.segments for text in distinct_texts(data.train)]
        if has_statistics(model.config) and len(texts) >= MIN_DOCUMENTS:
            fit_statistics(model, texts, vectors)
        if data.are_documents:
            data.pair_up(model, vectors)
    return objective


def open_model(
    name: str | os.PathLike,
    backbone: str | os.PathLike | None,
    layers: int | None,
    preset: str | None,
    long_text: str | None,
    seed: int,
) -> tuple[Any, Any, str | None]:
    """An uncalibrated fp32 model for an architecture or a checkpoint, its tokenizer, and its base on the Hub."""
    if name in ARCHITECTURES:
        model, tokenizer, source = build(str(name), backbone, layers, preset, seed, {})
    elif (backbone, layers, preset) != (None, None, None):
        raise ValueError(
            f"`backbone`, `layers` and `preset` make a new eramm or hierbert, and {name} is no architecture."
        )
    else:
        pipe, source = load_weights(name, "Training"), os.fspath(name)
        model, tokenizer = pipe.model, pipe.tokenizer
    if long_text is not None:
        tokenizer.check_long_text(long_text)
        tokenizer.long_text = long_text
    Calibration().store(model.config)
    if hasattr(model.config, "head_trained"):
        model.config.head_trained = True
    return model.float(), tokenizer, hub_name(source)


def choose_weights(model: Any, recipe: Recipe) -> None:
    if recipe.stage is not None:
        model.set_training_stage(recipe.stage)
    # A BERT's take most of the optimizer's time, for little gain. The papers freeze nothing.
    if not isinstance(model, CharacterModel) and model.config.preset != "paper":
        model.get_input_embeddings().requires_grad_(False)
    if recipe.lora:
        require_extra("lora", "LoRA")
        from peft import LoraConfig, get_peft_model

        adapters = LoraConfig(r=recipe.lora, lora_alpha=2 * recipe.lora, target_modules="all-linear")
        model.backbone = get_peft_model(model.backbone, adapters)


def merge_adapters(model: Any, recipe: Recipe) -> None:
    """Leave an ordinary checkpoint, which loads without peft."""
    if recipe.lora:
        model.backbone = model.backbone.merge_and_unload()
