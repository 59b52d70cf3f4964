"""A whole training run: from a user's pairs to a calibrated checkpoint with its card."""

import os
from pathlib import Path
from typing import Any

from transformers import TrainingArguments

from ..corpus import LEAST_DOCUMENTS, fit_statistics, has_statistics
from ..loading import ModelSource
from ..quality.fitting import check_precision
from ..tables.sources import Source
from .data import TrainingData, mine_tables, read_tables
from .examples import distinct_texts
from .job import Job, calibrate_or_warn
from .objective import Objective
from .processes import speaking_only_in_the_main_process
from .recipe import Recipe, choose_recipe, default_arguments
from .sentence_cache import sentence_vectors
from .start import merge_adapters, open_model
from .topics import fit_topics, remove_topics
from .trainer import judge_examples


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
        options: The fields of `TrainingArguments` and of `Reading`, and the `endpoint` of `push`.
    """
    check_precision(precision)
    job = Job(Path(output), epochs, resume, options)
    if documents + faq + (negatives is not None) > 1:
        raise ValueError("Give only one of --documents, --faq and --negatives.")
    if faq or negatives is not None:
        tables = mine_tables(train, dev, negatives, miner, job.seed, job.reading)
    else:
        tables = read_tables(train, dev, documents, job.reading)
    network, tokenizer, base_model = open_model(model, backbone, layers, preset, long_text, job.seed)
    data = TrainingData(tables, tokenizer, job.seed)
    recipe = choose_recipe(
        network, data, loss=loss, stage=stage, head_learning_rate=head_learning_rate, lora=lora, r_drop=r_drop
    )
    job.configure(default_arguments(network, recipe, data.pairs, job.given))
    with speaking_only_in_the_main_process(job.arguments):
        data.check_dev(add_negatives=recipe.loss == "in-batch")
        start = {"model": model, "backbone": backbone, "layers": layers, "preset": preset, "long_text": long_text}
        if not job.begin(network, recipe, data, start):
            return {}
        objective = _objective(network, recipe, job.arguments, data)
        judged = job.optimize(objective, data.train, data.dev)
        if recipe.stage == "document" and not documents and fit_topics(network, data.train):
            judged = judge_examples(objective, data.dev, job.arguments)
    if not job.arguments.should_save:
        return {}
    merge_adapters(network, recipe)
    figures = calibrate_or_warn(network.config, judged, precision)
    job.finish(network, tokenizer, base_model, data.dev_name, figures)
    return figures


def _objective(model: Any, recipe: Recipe, arguments: TrainingArguments, data: TrainingData) -> Objective:
    objective = Objective(model, recipe, data.train, arguments.label_smoothing_factor)
    if recipe.stage == "document":
        remove_topics(model)
        model.to(arguments.device).eval()
        objective.sentence_vectors = vectors = sentence_vectors(model, distinct_texts(data.train + data.dev), arguments)
        texts = [text.segments for text in distinct_texts(data.train)]
        if has_statistics(model.config) and len(texts) >= LEAST_DOCUMENTS:
            fit_statistics(model, texts, vectors)
        if data.are_documents:
            data.pair_up(model, vectors)
    return objective
