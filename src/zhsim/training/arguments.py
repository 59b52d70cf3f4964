"""From a caller's options to TrainingArguments, and from those to the facts of a run."""

import logging
from dataclasses import fields
from pathlib import Path
from typing import Any

from transformers import TrainingArguments

from ..tables.grid import Reading
from .recipe import Recipe

logger = logging.getLogger(__name__)

_REPLACED = {"output_dir": "output", "resume_from_checkpoint": "resume"}
# These do not bear on the weights, and one of them is a secret.
_FREE_ON_RESUME = ("hub_", "push_", "save_", "log", "report_to", "disable_tqdm", "dataloader_num_workers")


def bearing_on_weights(chosen: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in chosen.items() if not name.startswith(_FREE_ON_RESUME)}


def sort_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The reader's options and the Trainer's."""
    reading, training = (
        {f.name: options[f.name] for f in fields(kind) if f.name in options} for kind in (Reading, TrainingArguments)
    )
    if unknown := options.keys() - reading.keys() - training.keys():
        raise TypeError(f"{min(unknown)!r} is not an option of `train`, nor a field of TrainingArguments or Reading.")
    if replaced := training.keys() & _REPLACED.keys():
        raise ValueError(f"Give {_REPLACED[min(replaced)]} in place of {min(replaced)}.")
    if training.get("metric_for_best_model", "auc").removeprefix("eval_") not in ("auc", "spearman"):
        raise ValueError("metric_for_best_model is auc, or spearman for grades. Accuracy awaits the threshold.")
    for name in ("num_train_epochs", "per_device_train_batch_size", "gradient_accumulation_steps"):
        if not training.get(name, 1) > 0:
            raise ValueError(f"{name} must be above 0, not {training[name]}.")
    return reading, training


def training_arguments(folder: Path, chosen: dict[str, Any]) -> TrainingArguments:
    # The finished model is pushed, and the best weights are loaded, whatever Trainer would do with these.
    own: dict[str, Any] = {"push_to_hub": False, "load_best_model_at_end": False, "remove_unused_columns": False}
    own |= {"metric_for_best_model": "ranking", "greater_is_better": True}
    arguments = TrainingArguments(str(folder.resolve()), **chosen | own)
    if arguments.n_gpu > 1:
        logger.warning("Training on one GPU. To use all %d, start zhsim with torchrun.", arguments.n_gpu)
        arguments._n_gpu = 1  # DataParallel would give each the whole batch
    return arguments


def describe_run(data_name: str, pairs: int, recipe: Recipe, arguments: TrainingArguments) -> dict[str, Any]:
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
