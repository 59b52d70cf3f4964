"""A whole training run: from a user's pairs to a calibrated checkpoint with its card."""

import logging
import os
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

from transformers import TrainingArguments, set_seed

from ..calibration import calibrate_config
from ..corpus import LEAST_DOCUMENTS, fit_statistics, has_statistics
from ..model_cards import record_results, write_card
from ..publishing import push
from ..quality.fitting import CannotFit, check_precision
from ..quality.judged import Judged
from ..quality.metrics import measure
from ..tables.sources import Source
from .arguments import bearing_on_weights, describe_run, sort_options, training_arguments
from .data import TrainingData, read_tables
from .examples import distinct_texts
from .objective import Objective
from .processes import speaking_only_in_the_main_process
from .recipe import Recipe, choose_recipe, default_arguments
from .sentence_cache import sentence_vectors
from .start import choose_weights, merge_adapters, open_model
from .trainer import PairTrainer
from .workspace import Workspace

logger = logging.getLogger(__name__)


def train(
    model: str | os.PathLike,
    train: Source,
    output: str | os.PathLike,
    *,
    dev: Source | None = None,
    documents: bool = False,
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
        options: The fields of `TrainingArguments` and of `Reading`.
    """
    check_precision(precision)
    reading, given = sort_options(options | ({} if epochs is None else {"num_train_epochs": epochs}))
    workspace = Workspace(Path(output))
    if resume and workspace.is_finished:
        logger.info("%s holds a finished model, so there is nothing to resume.", output)
        return {}
    workspace.check_free(resume)
    tables = read_tables(train, dev, documents, reading)

    seed = given.get("seed", TrainingArguments.seed)
    network, tokenizer, base_model = open_model(model, backbone, layers, preset, long_text, seed)
    data = TrainingData(tables, tokenizer, seed)
    recipe = choose_recipe(
        network, data, loss=loss, stage=stage, head_learning_rate=head_learning_rate, lora=lora, r_drop=r_drop
    )
    chosen = default_arguments(network, recipe, data.pairs, given)
    arguments = training_arguments(workspace.folder, chosen)

    with speaking_only_in_the_main_process(arguments):
        data.check_dev(add_negatives=recipe.loss == "in-batch")
        start = {"model": model, "backbone": backbone, "layers": layers, "preset": preset, "long_text": long_text}
        sizes = {"data": data.digest, "count of processes": arguments.world_size}
        facts = describe_run(data.name, data.pairs, recipe, arguments)
        set_seed(seed)
        choose_weights(network, recipe)
        with arguments.main_process_first(local=arguments.save_on_each_node):
            workspace.open(start | sizes | asdict(recipe) | bearing_on_weights(chosen))
        logger.info("\n".join(f"{name}: {value}" for name, value in facts.items()))
        judged = _optimize(network, recipe, arguments, data, workspace.last_checkpoint())
    if not arguments.should_save:
        return {}

    merge_adapters(network, recipe)
    figures = _calibrate(network.config, judged, precision)
    tokenizer.save_pretrained(output)
    network.save_pretrained(output)
    write_card(Path(output), network.config, tokenizer, base_model, facts)
    record_results(Path(output), network.config, data.dev_name, figures, was_fitted=True)
    workspace.close()
    logger.info("Saved the model in %s.", output)
    if given.get("push_to_hub") and arguments.process_index == 0:
        repo = arguments.hub_model_id or Path(output).resolve().name
        logger.info(push(output, repo, public=arguments.hub_private_repo is False, token=arguments.hub_token))
    return figures


def _optimize(
    model: Any, recipe: Recipe, arguments: TrainingArguments, data: TrainingData, checkpoint: str | None
) -> Judged:
    objective = Objective(model, recipe, data.train, arguments.label_smoothing_factor)
    if recipe.stage == "document":
        model.to(arguments.device).eval()
        objective.sentence_vectors = vectors = sentence_vectors(model, distinct_texts(data.train + data.dev), arguments)
        texts = [text.segments for text in distinct_texts(data.train)]
        if has_statistics(model.config) and len(texts) >= LEAST_DOCUMENTS:
            fit_statistics(model, texts, vectors)
        if data.are_documents:
            data.pair_up(model, vectors)
    if checkpoint:
        logger.info("Resuming from %s.", Path(checkpoint).name)
    with redirect_stdout(sys.stderr):  # where Trainer prints its log
        return PairTrainer(objective, arguments, data.train, data.dev).train_and_judge(checkpoint)


def _calibrate(config: Any, judged: Judged, precision: float | None) -> dict[str, Any]:
    """A calibration that cannot be had must not cost the trained weights."""
    try:
        return calibrate_config(config, judged, precision)
    except CannotFit as error:
        if precision is not None:
            logger.warning("Warning: %s The threshold is chosen for accuracy.", error)
            return _calibrate(config, judged, None)
        logger.warning("Warning: %s The threshold stays at 0.5: fit it with `zhsim calibrate`.", error)
        return {"threshold": config.threshold, **measure(judged)}
