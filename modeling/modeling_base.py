"""The base class of the zhsim models: a backbone that reads each text on its own, and a checkpoint that saves whole."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint
from transformers import AutoModel, PreTrainedModel

from ..configuration.backbone_code import backbone_classes
from ..configuration.checkpoint_files import find_file, naming_damaged_json, read_json
from ..configuration.configuration_base import SimilarityConfig
from ..configuration.saving import SafeSaveMixin
from .batching import BatchBudget, join_ids, length_mask, map_in_batches
from .fast_backbone import can_run_unpadded, onednn_linear, run_unpadded
from .interface import SegmentCache
from .model_state import ModelState, read_state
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


class SimilarityModel(SafeSaveMixin, PreTrainedModel):
    """A `PairModel` in torch. `by_sentence` says how its tokenizer must segment a text."""

    config: SimilarityConfig
    name_or_path: str
    by_sentence: ClassVar[bool] = False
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

    def _new_backbone(self) -> nn.Module:
        own = backbone_classes(self.config.backbone_code).get("model")
        backbone = own(self.config.text_config) if own else AutoModel.from_config(self.config.text_config)
        if hasattr(backbone, "pooler"):
            backbone.pooler = None  # unused weights break distributed training
        return backbone

    @classmethod
    def tokenizer_settings(cls, segment_tokens: int) -> dict[str, int]:
        """For a backbone that reads so many tokens at once."""
        return {"by_sentence": cls.by_sentence, "segment_tokens": segment_tokens}

    def start_from(self, encoder: PreTrainedModel) -> None:
        """Take a pretrained encoder's weights."""
        self.backbone = encoder

    def encode(
        self, texts: Sequence[SegmentedText], budget: BatchBudget | None = None, cache: SegmentCache | None = None
    ) -> list[torch.Tensor]:
        raise NotImplementedError

    def match(
        self, firsts: Sequence[torch.Tensor], seconds: Sequence[torch.Tensor], budget: BatchBudget | None = None
    ) -> torch.Tensor:
        raise NotImplementedError

    def default_budget(self) -> BatchBudget:
        return BatchBudget.for_device(self.device)

    def embedding_size(self) -> int:
        raise ValueError("This model reads two texts together and has no vector for one. Use a HierBert model.")

    def embed(self, encodings: Sequence[torch.Tensor]) -> torch.Tensor:
        raise NotImplementedError

    def check_can_score(self) -> None:
        pass

    def check_has_states(self, purpose: str) -> None:
        pass

    def encoding_state(self, characters: int) -> ModelState | None:
        # An adapter can be switched with no change to any weight.
        has_adapters = hasattr(self, "peft_config") or hasattr(self.backbone, "peft_config")
        return (
            None
            if has_adapters
            else read_state(self, [cast(torch.Tensor, self.get_input_embeddings().weight)], characters)
        )

    def _read_segments(
        self,
        texts: Sequence[SegmentedText],
        reduce: Callable[[torch.Tensor, torch.Tensor], Sequence[torch.Tensor] | torch.Tensor],
        budget: BatchBudget | None,
    ) -> dict[Segment, torch.Tensor]:
        """Run the backbone once on each distinct segment, keeping what `reduce(states, mask)` gives for it."""
        distinct, budget = sorted(set(chain.from_iterable(texts))), budget or self.default_budget()
        # Past a few batches, the backward pass runs each again, so that a long document's activations are not all held.
        recompute = torch.is_grad_enabled() and sum(map(len, distinct)) > _MAX_BATCHES_HELD * budget.tokens

        def run(batch: list[Segment], _: torch.Tensor | None = None) -> Sequence[torch.Tensor] | torch.Tensor:
            return reduce(*self._run_backbone(batch))

        def run_twice(batch: list[Segment]) -> Sequence[torch.Tensor] | torch.Tensor:
            # The tensor tells `checkpoint` the device, whose dropout and autocast it must repeat.
            return checkpoint(run, batch, torch.empty(0, device=self.device), use_reentrant=False)

        read = run_twice if recompute else run
        return dict(zip(distinct, map_in_batches(read, distinct, budget, len, self._skips_padding()), strict=True))

    def _run_backbone(self, batch: list[Segment]) -> tuple[torch.Tensor, torch.Tensor]:
        """The `[batch, length, hidden]` states, and their mask."""
        mask = length_mask(list(map(len, batch)), torch.device("cpu"))
        padding = torch.full(mask.shape, self.config.text_config.pad_token_id or 0)
        states = self._token_states(padding.masked_scatter(mask, join_ids(batch)), mask)
        return states, mask.to(states.device)

    def _token_states(self, input_ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        device = self.device
        with onednn_linear(device, self.config.text_config.hidden_size):
            if can_run_unpadded(self.backbone):
                return run_unpadded(self.backbone, input_ids, mask)
            return self.backbone(input_ids=input_ids.to(device), attention_mask=mask.long().to(device))[0]

    def _skips_padding(self) -> bool:
        return can_run_unpadded(self.backbone)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike | None, *args: Any, **kwargs: Any) -> Any:
        """Load a checkpoint, and hold on to its tokenizer's files so that saving or pushing the model keeps them."""
        name, wants_report = pretrained_model_name_or_path, kwargs.pop("output_loading_info", False)
        with naming_damaged_json(name or "", kwargs):
            loaded = super().from_pretrained(name, *args, output_loading_info=True, **kwargs)
        model, report = cast(tuple[Self, dict[str, list]], loaded)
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
        self._save(save_directory, write, **kwargs)

    def _write(self, folder: str, add_tokenizer: bool, **kwargs: Any) -> None:
        super().save_pretrained(folder, **kwargs)
        if add_tokenizer:
            for name, content in self._tokenizer_files.items():
                Path(folder, name).write_bytes(content)
