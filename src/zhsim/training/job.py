"""The steps that training, distilling and pretraining share, from the options to the saved checkpoint."""

import logging
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

from transformers import TrainingArguments, set_seed

from ..calibration import calibrate_config
from ..configuration.hub_push import push_endpoint
from ..model_cards import record_results, write_card
from ..publishing import push
from ..quality.fitting import CannotFit
from ..quality.judged import Judged
from ..quality.metrics import measure
from .arguments import bearing_on_weights, describe_run, sort_options, training_arguments
from .data import TrainingData
from .examples import Example
from .objective import Objective
from .recipe import Recipe
from .start import choose_weights
from .trainer import PairTrainer
from .workspace import DIGEST_KEY, SIZE_KEYS, Workspace

logger = logging.getLogger(__name__)


class Job:
    """A run in an output folder."""

    def __init__(self, output: Path, epochs: float | None, resume: bool, options: dict[str, Any]) -> None:
        self._endpoint = options.pop("endpoint", None)
        self.reading, self.given = sort_options(options | ({} if epochs is None else {"num_train_epochs": epochs}))
        if self.given.get("push_to_hub"):
            push_endpoint(self._endpoint)  # refused now, and not after hours
        self.seed = self.given.get("seed", TrainingArguments.seed)
        self._output, self._workspace = output, Workspace(output)
        self._workspace.check_free(resume)

    def configure(self, chosen: dict[str, Any]) -> None:
        self._chosen, self.arguments = chosen, training_arguments(self._workspace.folder, chosen)

    def begin(self, model: Any, recipe: Recipe, data: TrainingData, start: dict[str, Any]) -> bool:
        """`open`, for a zhsim model. `start` says what it was made from, which a resumed run must repeat."""
        self._facts = describe_run(data.name, data.pairs, recipe, self.arguments)
        set_seed(self.seed)
        choose_weights(model, recipe)
        if has_work := self.open(model.config, start | asdict(recipe), data.digest):
            logger.info("\n".join(f"{name}: {value}" for name, value in self._facts.items()))
        return has_work

    def open(self, config: Any, settings: dict[str, Any], data_digest: str) -> bool:
        """Start or resume the run, and mark `config` as this run's. False if it has finished already."""
        sizes = dict(zip(SIZE_KEYS, (data_digest, self.arguments.world_size), strict=True))
        with self.arguments.main_process_first(local=self.arguments.save_on_each_node):
            has_work = self._workspace.open(settings | sizes | bearing_on_weights(self._chosen))
        setattr(config, DIGEST_KEY, self._workspace.digest)
        if not has_work:
            logger.info("%s holds this run's finished model, so there is nothing to resume.", self._output)
        return has_work

    def last_checkpoint(self) -> str | None:
        if checkpoint := self._workspace.last_checkpoint():
            logger.info("Resuming from %s.", Path(checkpoint).name)
        return checkpoint

    def optimize(self, objective: Objective, train: list[Example], dev: list[Example]) -> Judged:
        with redirect_stdout(sys.stderr):  # where Trainer prints its log
            return PairTrainer(objective, self.arguments, train, dev).train_and_judge(self.last_checkpoint())

    def finish(
        self,
        model: Any,
        tokenizer: Any,
        base_model: str | None,
        dev_name: str,
        figures: dict[str, Any],
        was_fitted: bool = True,
    ) -> None:
        output, arguments = self._output, self.arguments
        tokenizer.save_pretrained(output)
        model.save_pretrained(output)
        write_card(output, model.config, tokenizer, base_model, self._facts)
        record_results(output, model.config, dev_name, figures, was_fitted)
        self.close()
        if self.given.get("push_to_hub") and arguments.process_index == 0:
            repo = arguments.hub_model_id or output.resolve().name
            public = arguments.hub_private_repo is False
            logger.info(push(output, repo, public=public, token=arguments.hub_token, endpoint=self._endpoint))

    def close(self) -> None:
        self._workspace.close()
        logger.info("Saved the model in %s.", self._output)


def calibrate_or_warn(config: Any, judged: Judged, precision: float | None) -> dict[str, Any]:
    """A calibration that cannot be had must not cost the trained weights."""
    try:
        return calibrate_config(config, judged, precision)
    except CannotFit as error:
        if precision is not None:
            logger.warning("Warning: %s The threshold is chosen for accuracy.", error)
            return calibrate_or_warn(config, judged, None)
        logger.warning("Warning: %s The threshold stays at 0.5: fit it with `zhsim calibrate`.", error)
        return {"threshold": config.threshold, **measure(judged)}
