"""ERAMM, the Enhanced Recurrent Attention Matching Model.

Chen and Peng, "Research on Text Similarity Algorithms Based on Interactive Attention". Equation numbers are theirs.
"""

from collections.abc import Sequence

import torch
from torch import nn
from transformers import initialization

from ..configuration.configuration_eramm import ErammConfig
from .batching import BatchBudget, unpad
from .fast_head import compare_projecting_once, is_worth_projecting_once
from .interface import SegmentCache
from .layers import ComparisonLstm, compare_states, cross_attend, mean_and_max
from .modeling_classifier import Pair, PairClassifier
from .segments import SegmentedText


class ErammHead(nn.Module):
    """Everything after BERT: from the token states of two texts to two logits."""

    def __init__(self, config: ErammConfig) -> None:
        super().__init__()
        self.attention_scale = config.text_config.hidden_size**-0.5 if config.scale_attention else 1.0
        self.use_fusion = config.use_fusion
        self.lstm = ComparisonLstm(4 * config.text_config.hidden_size, config.lstm_size)
        gate_count = 0 if not config.use_gate else 1 if config.share_gate else 2
        self.gates = nn.ModuleList(nn.Linear(2 * config.lstm_size, 1) for _ in range(gate_count))
        self.dropout = nn.Dropout(config.head_dropout)
        self.classifier = nn.Linear(8 * config.lstm_size, 2)

    def forward(self, h_a: torch.Tensor, mask_a: torch.Tensor, h_b: torch.Tensor, mask_b: torch.Tensor) -> torch.Tensor:
        # The head keeps its own precision: autocast crashes the LSTM on CPUs that lack bf16 instructions.
        in_bf16 = self.training and torch.is_autocast_enabled("cpu")
        with torch.autocast(h_a.device.type, enabled=False):
            h_a, h_b = h_a.to(self.classifier.weight.dtype), h_b.to(self.classifier.weight.dtype)
            q_a = self._compare(h_a, mask_a, h_b, mask_b, in_bf16)
            q_b = self._compare(h_b, mask_b, h_a, mask_a, in_bf16)
            return self.decide(q_a, mask_a, q_b, mask_b)

    def _compare(
        self, h: torch.Tensor, mask: torch.Tensor, other: torch.Tensor, other_mask: torch.Tensor, in_bf16: bool
    ) -> torch.Tensor:
        """One text, read in the light of the other."""
        h_tilde = cross_attend(h, other, other_mask, self.attention_scale)  # 1-3: [batch, length, hidden]
        m = compare_states(h, h_tilde)  # 4-5: [batch, length, 4 hidden]
        return self.lstm(m, mask, in_bf16)  # 6-7: [batch, length, 2 lstm]

    def decide(self, q_a: torch.Tensor, mask_a: torch.Tensor, q_b: torch.Tensor, mask_b: torch.Tensor) -> torch.Tensor:
        if self.gates:
            q_a, q_b = self.gates[0](q_a).sigmoid() * q_a, self.gates[-1](q_b).sigmoid() * q_b  # 8-11
        v_a, v_b = mean_and_max(q_a, mask_a), mean_and_max(q_b, mask_b)  # 12-17: [batch, 4 lstm]
        parts = [(v_a - v_b) ** 2, v_a * v_b] if self.use_fusion else [v_a, v_b]  # 18-20
        return self.classifier(self.dropout(torch.cat(parts, -1)))  # 21, before the softmax: [batch, 2]


class ErammForSequencePairClassification(PairClassifier):
    """Classifies a pair of short texts as "different" (logit 0) or "similar" (logit 1).

    BERT reads each text alone and the two meet only in the head, so a text's states serve every pair that it is in.
    """

    config: ErammConfig

    def __init__(self, config: ErammConfig) -> None:
        super().__init__(config)
        self.head = self._new_head()
        self.post_init()

    def _new_head(self) -> nn.Module:
        return ErammHead(self.config)

    def encode(
        self, texts: Sequence[SegmentedText], budget: BatchBudget | None = None, cache: SegmentCache | None = None
    ) -> list[torch.Tensor]:
        """Each text's `[tokens, hidden]` states: those of its windows, end to end."""
        rows = self._read_segments(texts, unpad, budget)
        return [rows[text[0]] if len(text) == 1 else torch.cat([rows[window] for window in text]) for text in texts]

    def _in_reading_order(self, pairs: list[Pair]) -> list[Pair]:
        if not self.config.is_symmetric:
            return pairs
        return [(b, a) if a.shape[0] < b.shape[0] else (a, b) for a, b in pairs]

    def _classify(self, pairs: list[Pair]) -> torch.Tensor:
        head = self.head
        # Not for a graph, nor a head that PEFT has wrapped.
        if type(head) is ErammHead and is_worth_projecting_once(pairs):
            with torch.autocast("cpu", enabled=False):
                first, second = compare_projecting_once(head.lstm, pairs, head.attention_scale)
                return head.decide(*first, *second)
        return super()._classify(pairs)

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, ComparisonLstm):
            # The LSTM starts by reading h - h~ alone, which shows the unmatched tokens. Finding that among the four
            # features takes long at BERT's learning rate, which is what the stock Trainer gives the head.
            for name in ("weight_ih_l0", "weight_ih_l0_reverse"):
                weight = module.get_parameter(name)
                is_difference = weight.new_tensor([0, 0, 1, 0]).repeat_interleave(weight.shape[1] // 4)
                initialization.copy_(weight, weight * is_difference)
