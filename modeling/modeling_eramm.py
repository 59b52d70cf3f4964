"""ERAMM, the Enhanced Recurrent Attention Matching Model.

Chen and Peng, "Research on Text Similarity Algorithms Based on Interactive Attention". Equation numbers are theirs.
"""

from collections.abc import Sequence

import torch
from torch import nn
from transformers import initialization

from ..configuration.configuration_eramm import ErammConfig
from .batching import BatchBudget, unpad
from .interface import SegmentCache
from .layers import ComparisonLstm, compare_states, cross_attend, mean_and_max
from .modeling_classifier import PairClassifier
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
            v_a = self._summarize(h_a, mask_a, h_b, mask_b, 0, in_bf16)
            v_b = self._summarize(h_b, mask_b, h_a, mask_a, 1, in_bf16)
            parts = [(v_a - v_b) ** 2, v_a * v_b] if self.use_fusion else [v_a, v_b]  # 18-20
            return self.classifier(self.dropout(torch.cat(parts, -1)))  # 21, before the softmax: [batch, 2]

    def _summarize(
        self,
        h: torch.Tensor,
        mask: torch.Tensor,
        other: torch.Tensor,
        other_mask: torch.Tensor,
        side: int,
        in_bf16: bool,
    ) -> torch.Tensor:
        """One text's vector, read in the light of the other text."""
        h_tilde = cross_attend(h, other, other_mask, self.attention_scale)  # 1-3: [batch, length, hidden]
        m = compare_states(h, h_tilde)  # 4-5: [batch, length, 4 hidden]
        q = self.lstm(m, mask, in_bf16)  # 6-7: [batch, length, 2 lstm]
        if self.gates:
            q = self.gates[side % len(self.gates)](q).sigmoid() * q  # 8-11
        return mean_and_max(q, mask)  # 12-17: [batch, 4 lstm]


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

    def _swaps(self, first: torch.Tensor, second: torch.Tensor) -> bool:
        return self.config.is_symmetric and first.shape[0] < second.shape[0]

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
