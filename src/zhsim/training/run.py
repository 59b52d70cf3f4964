"""A whole training run: from a user's pairs to a calibrated checkpoint with its card."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict, fields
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
from ..tables.grid import Reading
from ..tables.reader import read_pairs, read_texts
from ..tables.sources import Source
from .examples import Example, ExampleReader, distinct_texts, hold_out, warn_of_overlap, with_random_negatives
from .objective import Objective
from .recipe import Recipe, choose_recipe, default_arguments
from .sentence_cache import sentence_vectors
from .start import choose_weights, merge_adapters, open_model
from .trainer import PairTrainer
from .workspace import Workspace

logger = logging.getLogger(__name__)

_REPLACED = {"output_dir": "output", "resume_from_checkpoint": "resume"}
# These do not bear on the weights, and one of them is a secret.
_FREE_ON_RESUME = ("hub_", "push_", "save_", "log", "report_to", "disable_tqdm", "dataloader_num_workers")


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
        documents: For HierBert: `train` holds single documents with no labels, and the halves of each are a pair.
        backbone, layers, preset: For a new model, as in `from_backbone`.
        long_text: What ERAMM reads of a long text, in training and afterwards: "all", "cut" or "summary".
        epochs: By default 3, and up to 10 for few pairs.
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
    reading, given = _sort_options(options | ({} if epochs is None else {"num_train_epochs": epochs}))
    workspace = Workspace(Path(output))
    if resume and workspace.is_finished:
        logger.info("%s holds a finished model, so there is nothing to resume.", output)
        return {}
    workspace.check_free(resume)
    train_set = (read_texts if documents else read_pairs)(train, **reading)
    dev_set = None if dev is None else read_pairs(dev, labelled="label" in train_set.column_names or None, **reading)

    seed = given.get("seed", TrainingArguments.seed)
    network, tokenizer, base_model = open_model(model, backbone, layers, preset, long_text, seed)
    reader = ExampleReader(tokenizer)
    examples = reader.read_documents(train_set) if documents else reader.read(train_set)
    recipe = choose_recipe(
        network, examples, loss=loss, stage=stage, head_learning_rate=head_learning_rate, lora=lora, r_drop=r_drop
    )
    train_examples, dev_examples = hold_out(examples, seed) if dev_set is None else (examples, reader.read(dev_set))
    chosen = default_arguments(network, recipe, len(train_examples), given)
    arguments = _training_arguments(workspace, chosen)

    with _speaking_only_in_the_main_process(arguments):
        warn_of_overlap(train_examples, dev_examples)
        dev_name = f"{train_set.info.dataset_name} (held out)" if dev_set is None else dev_set.info.dataset_name
        if recipe.loss == "in-batch" and all(example.label == 1 for example in dev_examples):
            dev_examples = with_random_negatives(dev_examples, train_examples, seed)
            dev_name += " with random pairs as the different ones"
        if len({example.label for example in dev_examples}) == 1:
            raise ValueError(f"{dev_name}: all have one label, and choosing a model needs similar and different pairs.")
        start = {"model": model, "backbone": backbone, "layers": layers, "preset": preset, "long_text": long_text}
        fixed = {name: value for name, value in chosen.items() if not name.startswith(_FREE_ON_RESUME)}
        data = {"data": reader.digest.hexdigest(), "count of processes": arguments.world_size}
        facts = _facts(train_set.info.dataset_name, len(train_examples), recipe, arguments)
        set_seed(seed)
        choose_weights(network, recipe)
        with arguments.main_process_first(local=arguments.save_on_each_node):
            workspace.open(start | data | asdict(recipe) | fixed)
        logger.info("\n".join(f"{name}: {value}" for name, value in facts.items()))
        judged = _optimize(network, recipe, arguments, train_examples, dev_examples, workspace)
    if not arguments.should_save:
        return {}

    merge_adapters(network, recipe)
    figures = _calibrate(network.config, judged, precision)
    tokenizer.save_pretrained(output)
    network.save_pretrained(output)
    write_card(Path(output), network.config, base_model, facts)
    record_results(Path(output), network.config, dev_name, figures, was_fitted=True)
    workspace.close()
    logger.info("Saved the model in %s.", output)
    if given.get("push_to_hub") and arguments.process_index == 0:
        repo = arguments.hub_model_id or Path(output).resolve().name
        logger.info(push(output, repo, public=arguments.hub_private_repo is False, token=arguments.hub_token))
    return figures


def _optimize(
    model: Any,
    recipe: Recipe,
    arguments: TrainingArguments,
    train: list[Example],
    dev: list[Example],
    workspace: Workspace,
) -> Judged:
    objective = Objective(model, recipe, train, arguments.label_smoothing_factor)
    with redirect_stdout(sys.stderr):  # where Trainer prints its log
        trainer = PairTrainer(objective, arguments, train, dev)
        if recipe.stage == "document":
            objective.sentence_vectors = sentence_vectors(trainer, train + dev, workspace.folder / "sentences")
            texts = [text.segments for text in distinct_texts(train)]
            if has_statistics(model.config) and len(texts) >= LEAST_DOCUMENTS:
                fit_statistics(model.eval(), texts, objective.sentence_vectors)
        if checkpoint := workspace.last_checkpoint():
            logger.info("Resuming from %s.", Path(checkpoint).name)
        return trainer.train_and_judge(checkpoint)


def _sort_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The reader's options and the Trainer's."""
    reading, training = (
        {f.name: options[f.name] for f in fields(kind) if f.name in options} for kind in (Reading, TrainingArguments)
    )
    if unknown := options.keys() - reading.keys() - training.keys():
        raise TypeError(f"{min(unknown)!r} is not an option of `train`, nor a field of TrainingArguments or Reading.")
    if replaced := training.keys() & _REPLACED.keys():
        raise ValueError(f"Give {_REPLACED[min(replaced)]} in place of {min(replaced)}.")
    for name in ("num_train_epochs", "per_device_train_batch_size", "gradient_accumulation_steps"):
        if not training.get(name, 1) > 0:
            raise ValueError(f"{name} must be above 0, not {training[name]}.")
    return reading, training


def _training_arguments(workspace: Workspace, chosen: dict[str, Any]) -> TrainingArguments:
    # The finished model is pushed, and the best weights are loaded, whatever Trainer would do with these.
    own: dict[str, Any] = {"push_to_hub": False, "load_best_model_at_end": False, "remove_unused_columns": False}
    arguments = TrainingArguments(str(workspace.folder.resolve()), **chosen | own)
    if arguments.n_gpu > 1:
        logger.warning("Training on one GPU. To use all %d, start zhsim with torchrun.", arguments.n_gpu)
        arguments._n_gpu = 1  # DataParallel would give each the whole batch
    return arguments


def _facts(data_name: str, pairs: int, recipe: Recipe, arguments: TrainingArguments) -> dict[str, Any]:
    step = arguments.per_device_train_batch_size * arguments.gradient_accumulation_steps * arguments.world_size
    facts = {
        "Data": f"{data_name}, {pairs:,} pairs",
        "Loss": recipe.loss,
        "Stage": recipe.stage,
        "Epochs": arguments.max_steps <= 0 and f"{arguments.num_train_epochs:g}",
        "Steps": max(arguments.max_steps, 0),
        "Pairs in a step": step,
        "Backbone's learning rate": recipe.stage != "document" and f"{arguments.learning_rate:g}",
        "Head's learning rate": recipe.stage != "sentence" and f"{recipe.head_learning_rate:g}",
        "LoRA rank": recipe.lora,
        "R-Drop weight": recipe.r_drop,
        "Arithmetic": "bf16" if arguments.bf16 else "fp16" if arguments.fp16 else "fp32",
        "Seed": str(arguments.seed),
    }
    return {name: value for name, value in facts.items() if value}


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


@contextmanager
def _speaking_only_in_the_main_process(arguments: TrainingArguments) -> Iterator[None]:
    package = logging.getLogger("zhsim")
    level = package.level
    package.setLevel(logging.ERROR if arguments.process_index else level)
    try:
        yield
    finally:
        package.setLevel(level)
