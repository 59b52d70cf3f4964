"""The base class of the zhsim models: a backbone that reads each text on its own, and a checkpoint that saves whole."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint
from transformers import AutoModel, PreTrainedModel

from ..configuration.checkpoint_files import find_file, naming_damaged_json, read_json
from ..configuration.configuration_base import SimilarityConfig
from ..configuration.saving import PrivatePushMixin, save_atomically
from .batching import BatchBudget, join_ids, length_mask, map_in_batches
from .fast_backbone import can_run_unpadded, onednn_linear, run_unpadded
from .segments import Segment, SegmentedText
from .tokenization_zhsim import TOKENIZER_FILES

_TOKENIZER_FILES = ("tokenizer_config.json", *TOKENIZER_FILES.values())
_MAX_BATCHES_HELD = 4


def check_no_weights_missing(checkpoint: object, missing: Sequence[str]) -> None:
    if missing:
        raise OSError(
            f"{checkpoint} lacks {len(missing)} of its weights, such as {min(missing)}, and would score with random "
            "ones. Copy or download it again."
        )


class SimilarityModel(PrivatePushMixin, PreTrainedModel):
    """A model that splits into `encode`, which sees each text alone, and `match`, which scores two encodings."""

    config: SimilarityConfig
    reads_sentences: bool
    base_model_prefix = "backbone"
    supports_gradient_checkpointing = True
    # The losses are means over pairs. Seeing **kwargs in forward, Trainer would not divide them when it accumulates.
    accepts_loss_kwargs = False
    _supports_sdpa = True
    _supports_flash_attn = True
    _keep_in_fp32_modules_strict = ["head"]  # noqa: RUF012

    def __init__(self, config: SimilarityConfig) -> None:
        super().__init__(config)
        self.backbone = self._new_backbone()
        self._tokenizer_files: dict[str, bytes] = {}
        self._loaded_vocab_size = config.text_config.vocab_size

    def _new_backbone(self) -> Any:
        backbone = AutoModel.from_config(self.config.text_config)
        if hasattr(backbone, "pooler"):
            backbone.pooler = None  # unused weights break distributed training
        return backbone

    def start_from(self, encoder: PreTrainedModel) -> None:
        """Take a pretrained encoder's weights."""
        self.backbone = encoder

    def encode(self, texts: Sequence[SegmentedText], budget: BatchBudget | None = None) -> list[torch.Tensor]:
        """The encoding of each text. It does not depend on the other texts, so it can be stored and reused."""
        raise NotImplementedError

    def match(
        self, firsts: Sequence[torch.Tensor], seconds: Sequence[torch.Tensor], budget: BatchBudget | None = None
    ) -> torch.Tensor:
        """The `[batch]` scores, from 0 to 1, of pairs of encodings."""
        raise NotImplementedError

    def check_can_score(self) -> None:
        """Raise if the model's scores would mean nothing."""

    def check_has_states(self, purpose: str) -> None:
        """Raise if an encoding is not what a backbone made of a text, which `purpose` needs."""

    def _read_segments(
        self,
        texts: Sequence[SegmentedText],
        reduce: Callable[[torch.Tensor, torch.Tensor], Sequence[torch.Tensor] | torch.Tensor],
        budget: BatchBudget | None,
    ) -> dict[Segment, torch.Tensor]:
        """Run the backbone once on each distinct segment, keeping what `reduce(states, mask)` gives for it."""
        distinct, budget = sorted(set(chain.from_iterable(texts))), self._budget(budget)
        # Past a few batches, the backward pass runs each again, so that a long document's activations are not all held.
        recompute = torch.is_grad_enabled() and sum(map(len, distinct)) > _MAX_BATCHES_HELD * budget.tokens

        def run(batch: list[Segment], _: torch.Tensor | None = None) -> Sequence[torch.Tensor] | torch.Tensor:
            return reduce(*self._run_backbone(batch))

        def run_twice(batch: list[Segment]) -> Sequence[torch.Tensor] | torch.Tensor:
            # The tensor tells `checkpoint` the device, whose dropout and autocast it must repeat.
            return checkpoint(run, batch, torch.empty(0, device=self.device), use_reentrant=False)

        read = run_twice if recompute else run
        is_padding_free = can_run_unpadded(self.backbone) or getattr(self.backbone, "skips_padding", False)
        return dict(zip(distinct, map_in_batches(read, distinct, budget, len, is_padding_free), strict=True))

    def _run_backbone(self, batch: list[Segment]) -> tuple[torch.Tensor, torch.Tensor]:
        """The `[batch, length, hidden]` states, and their mask."""
        mask = length_mask(list(map(len, batch)), torch.device("cpu"))
        input_ids = torch.full(mask.shape, self.config.text_config.pad_token_id or 0).masked_scatter(
            mask, join_ids(batch)
        )
        device = self.device
        with onednn_linear(device):
            if can_run_unpadded(self.backbone):
                states = run_unpadded(self.backbone, input_ids, mask)
            else:
                states = self.backbone(input_ids=input_ids.to(device), attention_mask=mask.long().to(device))[0]
        return states, mask.to(device)

    def _budget(self, budget: BatchBudget | None) -> BatchBudget:
        return budget or self.default_budget()

    def default_budget(self) -> BatchBudget:
        return BatchBudget.for_device(self.device)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load a checkpoint, and hold on to its tokenizer's files so that saving or pushing the model keeps them."""
        name, wants_report = pretrained_model_name_or_path, kwargs.pop("output_loading_info", False)
        with naming_damaged_json(name, kwargs):
            loaded: Any = super().from_pretrained(name, *args, output_loading_info=True, **kwargs)
        model, report = loaded
        # A new head is refused when it is asked to score, as it can still be trained.
        check_no_weights_missing(name, [key for key in report["missing_keys"] if not key.startswith("head.")])
        new_weights = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
        if any(key.startswith("head.") for key in new_weights):
            model.config.head_trained = False
        if name is not None:
            files = [file for file_name in _TOKENIZER_FILES if (file := find_file(name, file_name, kwargs))]
            model._tokenizer_files = {file.name: file.read_bytes() for file in files}
            if _TOKENIZER_FILES[0] in model._tokenizer_files:
                read_json(files[0])  # `pipeline` reads it next, before any code of ours could name it
        return loaded if wants_report else model

    def save_pretrained(self, save_directory: str | os.PathLike, is_main_process: bool = True, **kwargs: Any) -> None:  # type: ignore[override]
        """Save the weights, config and code. A folder with no tokenizer also gets the one loaded with the model."""
        is_tokenizer_current = self.config.text_config.vocab_size == self._loaded_vocab_size
        add_tokenizer = is_tokenizer_current and not Path(save_directory, _TOKENIZER_FILES[0]).exists()
        write = partial(self._write, is_main_process=is_main_process, add_tokenizer=is_main_process and add_tokenizer)
        save_atomically(self, save_directory, write, **kwargs)

    def _write(self, folder: str, add_tokenizer: bool, **kwargs: Any) -> None:
        super().save_pretrained(folder, **kwargs)
        if add_tokenizer:
            for name, content in self._tokenizer_files.items():
                Path(folder, name).write_bytes(content)
