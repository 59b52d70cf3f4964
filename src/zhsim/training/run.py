"""What training, distilling and pretraining share, from the options to the saved checkpoint."""

import logging
import sys
from contextlib import redirect_stdout
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, cast

from transformers import PreTrainedConfig, TrainingArguments, set_seed

from ..configuration.configuration_base import SimilarityConfig
from ..configuration.saving import push_endpoint
from ..io.tables.grid import ReadOptions
from ..model_cards.card import record_results, write_card
from ..modeling.modeling_base import SimilarityModel
from ..modeling.tokenization_zhsim import ZhsimTokenizer
from ..pipelines.threshold import CannotFit
from ..quality.calibration import calibrate_config
from ..quality.metrics import Metrics, Predictions, measure
from ..runtime.publishing import push
from .data import TrainingData
from .examples import Example
from .memory import limit_kernel_caches
from .objective import Objective
from .recipe import Recipe, choose_weights
from .run_folder import DIGEST_KEY, SIZE_KEYS, RunFolder
from .trainer import PairTrainer

logger = logging.getLogger(__name__)

_REPLACED = {"output_dir": "output", "resume_from_checkpoint": "resume"}
# These do not bear on the weights, and one of them is a secret.
_FREE_ON_RESUME = ("hub_", "push_", "save_", "log", "report_to", "disable_tqdm", "dataloader_num_workers")


class TrainingRun:
    """A run in an output folder."""

    def __init__(
        self, output: Path, epochs: float | None, resume: bool, endpoint: str | None = None, **options: Any
    ) -> None:
        self._endpoint = endpoint
        limit_kernel_caches()
        self.reading, self.given = sort_options(options | ({} if epochs is None else {"num_train_epochs": epochs}))
        if self.given.get("push_to_hub"):
            push_endpoint(self._endpoint)  # refused now, and not after hours
        self.seed = self.given.get("seed", TrainingArguments.seed)
        self._output, self._folder = output, RunFolder(output)
        self._folder.check_free(resume)

    def configure(self, chosen: dict[str, Any]) -> None:
        self._chosen, self.arguments = chosen, training_arguments(self._folder.folder, chosen)

    def begin(self, model: SimilarityModel, recipe: Recipe, data: TrainingData, start: dict[str, Any]) -> bool:
        """`open`, for a zhsim model. `start` says what it was made from, which a resumed run must repeat."""
        self._facts = describe_run(data.name, data.pairs, recipe, self.arguments)
        set_seed(self.seed)
        choose_weights(model, recipe)
        if has_work := self.open(model.config, start | asdict(recipe), data.digest):
            logger.info("\n".join(f"{name}: {value}" for name, value in self._facts.items()))
        return has_work

    def open(self, config: PreTrainedConfig, settings: dict[str, Any], data_digest: str) -> bool:
        """Start or resume the run, and mark `config` as this run's. False if it has finished already."""
        sizes = dict(zip(SIZE_KEYS, (data_digest, self.arguments.world_size), strict=True))
        with self.arguments.main_process_first(local=self.arguments.save_on_each_node):
            has_work = self._folder.open(settings | sizes | bearing_on_weights(self._chosen))
        setattr(config, DIGEST_KEY, self._folder.digest)
        if not has_work:
            logger.info("%s holds this run's finished model, so there is nothing to resume.", self._output)
        return has_work

    def last_checkpoint(self) -> str | None:
        if checkpoint := self._folder.last_checkpoint():
            logger.info("Resuming from %s.", Path(checkpoint).name)
        return checkpoint

    def optimize(self, objective: Objective, train: list[Example], dev: list[Example]) -> Predictions:
        with redirect_stdout(sys.stderr):  # where Trainer prints its log
            return PairTrainer(objective, self.arguments, train, dev).train_and_predict(self.last_checkpoint())

    def finish(
        self,
        model: SimilarityModel,
        tokenizer: ZhsimTokenizer,
        base_model: str | None,
        dev_name: str,
        metrics: Metrics,
        was_fitted: bool = True,
    ) -> None:
        output, arguments = self._output, self.arguments
        tokenizer.save_pretrained(output)
        model.save_pretrained(output)
        write_card(output, model.config, tokenizer, base_model, self._facts)
        record_results(output, model.config, dev_name, metrics, was_fitted)
        self.close()
        if self.given.get("push_to_hub") and arguments.process_index == 0:
            repo = arguments.hub_model_id or output.resolve().name
            public = arguments.hub_private_repo is False
            logger.info(push(output, repo, public=public, token=arguments.hub_token, endpoint=self._endpoint))

    def close(self) -> None:
        self._folder.close()
        logger.info("Saved the model in %s.", self._output)


def calibrate_or_warn(config: SimilarityConfig, predictions: Predictions, precision: float | None) -> Metrics:
    """A calibration that cannot be had must not cost the trained weights."""
    try:
        return calibrate_config(config, predictions, precision)
    except CannotFit as error:
        if precision is not None:
            logger.warning("Warning: %s The threshold is chosen for accuracy.", error)
            return calibrate_or_warn(config, predictions, None)
        logger.warning("Warning: %s The threshold stays at 0.5: fit it with `zhsim calibrate`.", error)
        return {"threshold": config.threshold, **measure(predictions)}


def bearing_on_weights(chosen: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in chosen.items() if not name.startswith(_FREE_ON_RESUME)}


def sort_options(options: dict[str, Any]) -> tuple[ReadOptions, dict[str, Any]]:
    """The reader's options and the Trainer's."""
    reading = {name: options[name] for name in ReadOptions.__optional_keys__ & options.keys()}
    training = {f.name: options[f.name] for f in fields(TrainingArguments) if f.name in options}
    if unknown := options.keys() - reading.keys() - training.keys():
        raise TypeError(
            f"{min(unknown)!r} is not an option of `train`, nor a field of TrainingArguments or ReadOptions."
        )
    if replaced := training.keys() & _REPLACED.keys():
        raise ValueError(f"Give {_REPLACED[min(replaced)]} in place of {min(replaced)}.")
    if training.get("metric_for_best_model", "auc").removeprefix("eval_") not in ("auc", "spearman"):
        raise ValueError("metric_for_best_model is auc, or spearman for grades. Accuracy awaits the threshold.")
    for name in ("num_train_epochs", "per_device_train_batch_size", "gradient_accumulation_steps"):
        if not training.get(name, 1) > 0:
            raise ValueError(f"{name} must be above 0, not {training[name]}.")
    return cast(ReadOptions, reading), training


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
        "In-batch loss's weight": recipe.in_batch_weight,
        "Adversarial step": recipe.adversarial,
        "Arithmetic": "bf16" if arguments.bf16 else "fp16" if arguments.fp16 else "fp32",
        "Seed": str(arguments.seed),
    }
    return {name: value for name, value in facts.items() if value}
