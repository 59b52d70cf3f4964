"""The base class of the models that classify a pair as "different" (logit 0) or "similar" (logit 1)."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import can_return_tuple, logging

from ..configuration.configuration_classifier import PairClassifierConfig
from .batching import BatchBudget, map_in_batches, pad_with_mask
from .losses import cross_entropy_loss
from .modeling_base import SimilarityModel
from .segments import unpack_rows

logger = logging.get_logger("transformers")

Pair = tuple[torch.Tensor, torch.Tensor]

_UNTRAINED = (
    "This {}'s head has never been trained, so its scores would be noise. Train it on labelled pairs with `zhsim "
    "train` or the transformers Trainer, or use a HierBert model, which needs no training."
)


class PairClassifier(SimilarityModel):
    config: PairClassifierConfig
    head: nn.Module

    def match(
        self, firsts: Sequence[torch.Tensor], seconds: Sequence[torch.Tensor], budget: BatchBudget | None = None
    ) -> torch.Tensor:
        """The probability that each pair is similar."""
        self.check_can_score()
        return self._calibrate(self.raw_logits(firsts, seconds, budget)).float().softmax(-1)[:, 1]

    @can_return_tuple
    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor | None = None,
        token_type_ids: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        **kwargs: Any,
    ) -> SequenceClassifierOutput:
        """The `[batch, 2]` logits for `tokenizer(texts, text_pairs)`, and their loss when `labels` are given."""
        firsts, seconds = unpack_rows(input_ids, attention_mask, token_type_ids)
        if not seconds:
            raise ValueError("This model scores pairs, and these rows are single texts. Use `tokenizer(texts, pairs)`.")
        states = self.encode(firsts + seconds)
        logits = self.raw_logits(states[: len(firsts)], states[len(firsts) :])
        if not self.config.head_trained:
            if logits.requires_grad and (self.training or labels is not None):
                logits.register_hook(self._mark_trained)
            elif labels is None:
                logger.warning_once(_UNTRAINED.format(self.config.title))
        loss = None if labels is None else cross_entropy_loss(logits, labels)
        logits = self._calibrate(logits)
        return SequenceClassifierOutput(loss=loss, logits=logits.diff() if self.config.num_labels == 1 else logits)

    def check_can_score(self) -> None:
        if not self.config.head_trained:
            raise ValueError(_UNTRAINED.format(self.config.title))

    def raw_logits(
        self, firsts: Sequence[torch.Tensor], seconds: Sequence[torch.Tensor], budget: BatchBudget | None = None
    ) -> torch.Tensor:
        """The `[batch, 2]` logits before calibration."""
        pairs = self._in_reading_order(list(zip(firsts, seconds, strict=True)))
        # Batches go by the longer text. Among equals, this order leaves the shorter ones little padding too.
        order = sorted(range(len(pairs)), key=lambda index: pairs[index][1].shape[0])
        logits = map_in_batches(
            self._classify,
            [pairs[index] for index in order],
            budget or self.default_budget(),
            lambda pair: max(pair[0].shape[0], pair[1].shape[0]),
            is_padding_free=self.device.type != "cpu",  # there, starting a batch costs more than its padding
        )
        return torch.stack(logits)[torch.tensor(order).argsort()]

    def _in_reading_order(self, pairs: list[Pair]) -> list[Pair]:
        """Each pair the way round that the head reads it."""
        raise NotImplementedError

    def _classify(self, pairs: list[Pair]) -> torch.Tensor:
        firsts, seconds = zip(*pairs, strict=True)
        return self.head(*pad_with_mask(firsts), *pad_with_mask(seconds))

    def _calibrate(self, logits: torch.Tensor) -> torch.Tensor:
        margins = logits[:, 1:] - logits[:, :1]
        bends = sum(change * (margins - start).relu() for start, change in self.config.calibration_bends)
        shifts = self.config.calibration_bias + bends
        return logits * self.config.calibration_scale + logits.new_tensor([0, 1]) * shifts

    def _mark_trained(self, gradient: torch.Tensor) -> None:
        if any(parameter.requires_grad for parameter in self.head.parameters()):
            self.config.head_trained = True
