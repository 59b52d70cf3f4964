"""The Trainer, with two learning rates, whole steps, the pipeline's scores for dev pairs, and saves by the clock."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object
from torch import nn
from tqdm.auto import tqdm
from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.trainer import TRAINER_STATE_NAME

from ..quality.metrics import Predictions, gives_probabilities, measure
from .adversarial import Attack
from .batches import Batch, Slots, StepSampler, collate, group_by_shared_texts
from .examples import Example
from .memory import release_free_memory
from .objective import Objective
from .run_folder import mark_complete

_SAVE_SECONDS = 120
_DEV_TOKENS_PER_BATCH = 32768


class PairTrainer(Trainer):
    """Trains an `Objective`, and ends with the weights that ranked the dev pairs best."""

    model: Objective

    def __init__(self, objective: Objective, arguments: TrainingArguments, train: list[Example], dev: list[Example]):
        slots: Any = Slots(train)
        super().__init__(objective, arguments, collate, slots, eval_dataset=Slots(dev), callbacks=[SaveCallback()])
        self._train, self._dev = train, dev
        self._predictions: dict[int, Predictions] = {}

    def train_and_predict(self, checkpoint: str | None) -> Predictions:
        """Train, and give the best weights' scores of the dev pairs."""
        train_or_restore(self, checkpoint)
        best_step = self.state.global_step
        if self.state.best_model_checkpoint is not None and self.state.best_global_step not in (None, best_step):
            best_step = self.state.best_global_step
            self._load_best_model()
        return self._predictions.get(best_step) or predict_examples(self.model, self._dev, self.args)

    def training_step(self, model: nn.Module, inputs: dict[str, Any], num_items_in_batch: Any = None) -> torch.Tensor:
        """A batch goes forwards and backwards a part at a time, so that the longest texts do not set the memory."""
        parts = inputs["batch"].split(self.model.max_tokens())
        if len(parts) > 1 and self.args.use_cpu:
            release_free_memory()
        attack = Attack(self.model.get_input_embeddings(), self.model.recipe.adversarial)

        def run(part: Batch, is_last: bool) -> torch.Tensor:
            # The processes may have different counts of parts, so they share their gradients after the last alone.
            with nullcontext() if is_last else self.accelerator.no_sync(model):
                return super(PairTrainer, self).training_step(model, {"batch": part}, num_items_in_batch)

        def run_all(share: float, is_last: bool) -> torch.Tensor:
            shares = [replace(part, weight=part.weight * share) for part in parts]
            return torch.stack([run(part, is_last and part is shares[-1]) for part in shares]).sum()

        if not attack.size:
            return run_all(1, is_last=True)
        with attack.applied():
            clean = run_all(0.5, is_last=False)
            attack.aim()
            return clean + run_all(0.5, is_last=True)

    def evaluate(self, *args: object, **kwargs: object) -> dict[str, float]:
        predictions = self._predictions[self.state.global_step] = predict_examples(self.model, self._dev, self.args)
        metrics = measure(predictions, resamples=0)
        # Accuracy would depend on a threshold that is yet to be fitted.
        metrics = {f"eval_{name}": metrics[name] for name in ("auc", "spearman") if name in metrics}
        self.log(metrics)
        # Of two that rank alike, the later is the better.
        metrics["eval_ranking"] = next(iter(metrics.values()), 0.0) + 1e-12 * self.state.global_step
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            decayed = set(self.get_decay_parameter_names(self.model))
            groups: dict[tuple[float, float], list] = {}
            for name, weight in self.model.named_parameters():
                if weight.requires_grad:
                    is_pretrained = name.startswith(("model.backbone.", "model.sentence_pooler."))
                    rate = self.args.learning_rate if is_pretrained else self.model.recipe.head_learning_rate
                    groups.setdefault((rate, self.args.weight_decay * (name in decayed)), []).append(weight)
            optimizer_class, options = self.get_optimizer_cls_and_kwargs(self.args, self.model)  # type: ignore[arg-type]
            parameters = [
                {"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()
            ]
            self.optimizer_cls_and_kwargs = (optimizer_class, {"params": parameters} | options)
        return super().create_optimizer(model)

    def _get_train_sampler(self, train_dataset: object = None) -> StepSampler:
        return StepSampler(
            self._train,
            batch_size=self._train_batch_size,
            parts=self.args.gradient_accumulation_steps * self.args.world_size,
            strategy=self.args.train_sampling_strategy,
            drop_last=self.args.dataloader_drop_last,
            seed=self.args.seed if self.args.data_seed is None else self.args.data_seed,
            epoch=lambda: int(self.state.epoch or 0),
            # The other losses compare a batch's pairs with each other, and need them unrelated.
            shares_texts=self.model.recipe.loss in ("cross-entropy", "contrastive", "imitation"),
        )


def train_or_restore(trainer: Trainer, checkpoint: str | None) -> None:
    saved = checkpoint and TrainerState.load_from_json(str(Path(checkpoint, TRAINER_STATE_NAME)))
    if saved and saved.global_step >= saved.max_steps:
        trainer.state = saved  # Trainer would take one more step, where the last is within an epoch
        trainer._load_from_checkpoint(str(checkpoint))
    else:
        trainer.train(resume_from_checkpoint=checkpoint)


def predict_examples(objective: Objective, examples: list[Example], arguments: TrainingArguments) -> Predictions:
    size = max(1, _DEV_TOKENS_PER_BATCH * len(examples) // sum(example.tokens for example in examples))
    # A chunk encodes each of its texts once.
    order = list(chain.from_iterable(group_by_shared_texts(examples, list(range(len(examples))), size)))
    chunks = [[examples[index] for index in order[start : start + size]] for start in range(0, len(order), size)]
    scores = np.empty(len(examples))
    scores[order] = np.concatenate(map_across_processes(objective.eval().scores, chunks, "Dev pairs", arguments))
    if not np.isfinite(scores).all():
        raise ValueError("Training diverged: the scores are not finite. Start again with a lower `learning_rate`.")
    labels = np.array([example.label for example in examples], dtype=float)
    return Predictions(labels, scores, scores >= 0.5, gives_probabilities(objective.config))


class SaveCallback(TrainerCallback):
    """Saves with each evaluation, and between them by the clock."""

    def on_train_begin(self, *_: object, **__: object) -> None:
        self._saved_at = time.monotonic()

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        # With the step and not after it: a run resumed from this step's save would miss the evaluation.
        if args.eval_strategy == "epoch" and (state.epoch == int(state.epoch) or control.should_training_stop):
            control.should_evaluate = args.eval_delay <= state.epoch
        is_due = time.monotonic() - self._saved_at > _SAVE_SECONDS
        if args.world_size > 1:
            is_due = gather_object([is_due])[0]  # all must save together
        if args.save_strategy != "no" and (is_due or control.should_evaluate):
            control.should_save = True

    def on_epoch_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        control.should_evaluate = control.should_save = False

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        if args.world_size > 1:
            torch.distributed.barrier()
        if args.should_save:
            mark_complete(str(args.output_dir), state.global_step)
        self._saved_at = time.monotonic()


def map_across_processes[Item, Result](
    function: Callable[[Item], Result], chunks: Sequence[Item], title: str, arguments: TrainingArguments
) -> list[Result]:
    """Share `chunks` out, run `function` on each without gradients, and give every process all of the results."""
    mine = range(arguments.process_index, len(chunks), arguments.world_size)
    bar = tqdm(mine, title, leave=False, mininterval=1, delay=1, disable=arguments.process_index > 0)
    with torch.no_grad():
        results = dict(gather_object([(index, function(chunks[index])) for index in bar]))
    return [results[index] for index in range(len(chunks))]


@contextmanager
def speaking_only_in_the_main_process(arguments: TrainingArguments) -> Iterator[None]:
    package = logging.getLogger("zhsim")
    level = package.level
    package.setLevel(logging.ERROR if arguments.process_index else level)
    try:
        yield
    finally:
        package.setLevel(level)
