"""ERAMM, the Enhanced Recurrent Attention Matching Model.

Chen and Peng, "Research on Text Similarity Algorithms Based on Interactive Attention". Equation numbers are theirs.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from transformers import initialization
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import can_return_tuple, logging

from ..configuration.configuration_eramm import ErammConfig
from .batching import BatchBudget, map_in_batches, pad_with_mask
from .layers import BiLstm, cross_attend, max_pool, mean_pool
from .losses import cross_entropy_loss
from .modeling_base import SimilarityModel
from .segments import SegmentedText, unpack_rows

logger = logging.get_logger("transformers")

_UNTRAINED = (
    "This ERAMM's head has never been trained, so its scores would be noise. Train it on labelled pairs with `zhsim "
    "train` or the transformers Trainer, or use a HierBert model, which needs no training."
)


class ErammHead(nn.Module):
    """Everything after BERT: from the token states of two texts to two logits."""

    def __init__(self, config: ErammConfig) -> None:
        super().__init__()
        self.attention_scale = config.text_config.hidden_size**-0.5 if config.scale_attention else 1.0
        self.use_fusion = config.use_fusion
        self.lstm = BiLstm(4 * config.text_config.hidden_size, config.lstm_size)
        gate_count = 0 if not config.use_gate else 1 if config.share_gate else 2
        self.gates = nn.ModuleList(nn.Linear(2 * config.lstm_size, 1) for _ in range(gate_count))
        self.dropout = nn.Dropout(config.head_dropout)
        self.classifier = nn.Linear(8 * config.lstm_size, 2)

    def forward(self, h_a: torch.Tensor, mask_a: torch.Tensor, h_b: torch.Tensor, mask_b: torch.Tensor) -> torch.Tensor:
        # The head keeps its own precision: autocast crashes the LSTM on CPUs that lack bf16 instructions.
        with torch.autocast(h_a.device.type, enabled=False):
            h_a, h_b = h_a.to(self.classifier.weight.dtype), h_b.to(self.classifier.weight.dtype)
            v_a = self._summarize(h_a, mask_a, h_b, mask_b, side=0)
            v_b = self._summarize(h_b, mask_b, h_a, mask_a, side=1)
            parts = [(v_a - v_b) ** 2, v_a * v_b] if self.use_fusion else [v_a, v_b]  # 18-20
            return self.classifier(self.dropout(torch.cat(parts, -1)))  # 21, before the softmax: [batch, 2]

    def _summarize(
        self, h: torch.Tensor, mask: torch.Tensor, other: torch.Tensor, other_mask: torch.Tensor, side: int
    ) -> torch.Tensor:
        """One text's vector, read in the light of the other text."""
        h_tilde = cross_attend(h, other, other_mask, self.attention_scale)  # 1-3: [batch, length, hidden]
        m = torch.cat([h, h_tilde, h - h_tilde, h * h_tilde], -1)  # 4-5: [batch, length, 4 hidden]
        q = self.lstm(m, mask)  # 6-7: [batch, length, 2 lstm]
        if self.gates:
            q = self.gates[side % len(self.gates)](q).sigmoid() * q  # 8-11
        return torch.cat([mean_pool(q, mask), max_pool(q, mask)], -1)  # 12-17: [batch, 4 lstm]


class ErammForSequencePairClassification(SimilarityModel):
    """Classifies a pair of short texts as "different" (logit 0) or "similar" (logit 1).

    BERT reads each text alone and the two meet only in the head, so a text's states serve every pair that it is in.
    """

    config: ErammConfig
    reads_sentences = False

    def __init__(self, config: ErammConfig) -> None:
        super().__init__(config)
        self.head = ErammHead(config)
        self.post_init()

    def encode(self, texts: Sequence[SegmentedText], budget: BatchBudget | None = None) -> list[torch.Tensor]:
        """Each text's `[tokens, hidden]` states: those of its windows, end to end."""
        rows = self._read_segments(texts, lambda states, mask: states, budget)
        return [torch.cat([rows[window][: len(window)] for window in text]) for text in texts]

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
            raise ValueError("ERAMM scores pairs, and these rows are single texts. Use `tokenizer(texts, text_pairs)`.")
        states = self.encode(firsts + seconds)
        logits = self.raw_logits(states[: len(firsts)], states[len(firsts) :])
        if not self.config.head_trained:
            if logits.requires_grad and (self.training or labels is not None):
                logits.register_hook(self._mark_trained)
            elif labels is None:
                logger.warning_once(_UNTRAINED)
        loss = None if labels is None else cross_entropy_loss(logits, labels)
        return SequenceClassifierOutput(loss=loss, logits=self._calibrate(logits))

    def check_can_score(self) -> None:
        if not self.config.head_trained:
            raise ValueError(_UNTRAINED)

    def raw_logits(
        self, firsts: Sequence[torch.Tensor], seconds: Sequence[torch.Tensor], budget: BatchBudget | None = None
    ) -> torch.Tensor:
        """The `[batch, 2]` logits before calibration."""

        def run_head(pairs: list[tuple[torch.Tensor, torch.Tensor]]) -> torch.Tensor:
            h_a, h_b = zip(*pairs, strict=True)
            return self.head(*pad_with_mask(h_a), *pad_with_mask(h_b))

        pairs = list(zip(firsts, seconds, strict=True))
        if self.config.is_symmetric:
            pairs = [(a, b) if len(a) >= len(b) else (b, a) for a, b in pairs]
        # Batches go by the longer text. Among equals, this order leaves the shorter ones little padding too.
        order = sorted(range(len(pairs)), key=lambda index: len(pairs[index][1]))
        logits = map_in_batches(
            run_head,
            [pairs[index] for index in order],
            self._budget(budget),
            lambda pair: max(map(len, pair)),
        )
        return torch.stack(logits)[torch.tensor(order).argsort()]

    def _calibrate(self, logits: torch.Tensor) -> torch.Tensor:
        margins = logits[:, 1:] - logits[:, :1]
        bends = sum(change * (margins - start).relu() for start, change in self.config.calibration_bends)
        shifts = self.config.calibration_bias + bends
        return logits * self.config.calibration_scale + logits.new_tensor([0, 1]) * shifts

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module is self.head.lstm:
            # The LSTM starts by reading h - h~ alone, which shows the unmatched tokens. Finding that among the four
            # features takes long at BERT's learning rate, which is what the stock Trainer gives the head.
            for name in ("weight_ih_l0", "weight_ih_l0_reverse"):
                weight = module.get_parameter(name)
                is_difference = weight.new_tensor([0, 0, 1, 0]).repeat_interleave(weight.shape[1] // 4)
                initialization.copy_(weight, weight * is_difference)

    def _mark_trained(self, gradient: torch.Tensor) -> None:
        if any(parameter.requires_grad for parameter in self.head.parameters()):
            self.config.head_trained = True
