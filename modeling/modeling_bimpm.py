"""BiMPM: Wang, Hamza and Florian (2017), "Bilateral Multi-Perspective Matching for Natural Language Sentences"."""

import torch
from torch import nn
from torch.nn.functional import normalize

from ..configuration.configuration_baselines import BimpmConfig
from .layers import BiLstm, last_states
from .modeling_baseline import CharacterModel, two_layer_classifier

_KINDS = 4


class Matching(nn.Module):
    """The four kinds of matching, for one direction of the LSTM. A perspective is a cosine with weighted columns."""

    def __init__(self, config: BimpmConfig) -> None:
        super().__init__()
        self.perspectives = nn.Linear(config.layer_size, _KINDS * config.perspectives, bias=False)  # only its weights

    def forward(
        self, h: torch.Tensor, other: torch.Tensor, other_mask: torch.Tensor, end: torch.Tensor
    ) -> torch.Tensor:
        """`[batch, length, 4 perspectives]`. `end` is the other text's final state."""
        full, pooled, attentive, max_attentive = self.perspectives.weight.chunk(_KINDS)
        is_padding = ~other_mask[:, None]
        cosines = normalize(h, dim=-1) @ normalize(other, dim=-1).mT  # [batch, length, other length]
        best = cosines.masked_fill(is_padding, -2).argmax(-1, keepdim=True).expand_as(h)
        own, theirs = (normalize(states[:, None] * pooled[:, None], dim=-1) for states in (h, other))
        matches = [
            _cosines(h, end[:, None], full),
            (own @ theirs.mT).masked_fill(is_padding[:, None], -2).amax(-1).mT,
            # The paper also divides by the sum of the weights, which can be near 0, and which a cosine ignores.
            _cosines(h, cosines.masked_fill(is_padding, 0) @ other, attentive),
            _cosines(h, other.gather(1, best), max_attentive),
        ]
        return torch.cat(matches, -1)


def _cosines(first: torch.Tensor, second: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    squares = weights.square().T
    lengths = (first.square() @ squares) * (second.square() @ squares)
    return (first * second) @ squares * lengths.clamp(min=1e-12).rsqrt()


class BimpmHead(nn.Module):
    def __init__(self, config: BimpmConfig) -> None:
        super().__init__()
        self.context = BiLstm(config.embedding_size, config.layer_size)
        self.forwards, self.backwards = Matching(config), Matching(config)
        self.aggregation = BiLstm(2 * _KINDS * config.perspectives, config.layer_size)
        self.classifier = two_layer_classifier(4 * config.layer_size, config)

    def forward(self, a: torch.Tensor, mask_a: torch.Tensor, b: torch.Tensor, mask_b: torch.Tensor) -> torch.Tensor:
        a, b = self.context(a, mask_a), self.context(b, mask_b)
        return self.classifier(torch.cat([*self._match(a, mask_a, b, mask_b), *self._match(b, mask_b, a, mask_a)], -1))

    def _match(
        self, h: torch.Tensor, mask: torch.Tensor, other: torch.Tensor, other_mask: torch.Tensor
    ) -> list[torch.Tensor]:
        directions = zip(
            (self.forwards, self.backwards), h.chunk(2, -1), other.chunk(2, -1), _ends(other, other_mask), strict=True
        )
        matches = torch.cat([match(own, theirs, other_mask, end) for match, own, theirs, end in directions], -1)
        return _ends(self.aggregation(matches, mask), mask)


def _ends(states: torch.Tensor, mask: torch.Tensor) -> list[torch.Tensor]:
    """The final state of each direction."""
    forwards, backwards = states.chunk(2, -1)
    return [last_states(forwards, mask), backwards[:, 0]]


class BimpmForSequencePairClassification(CharacterModel):
    config: BimpmConfig
    head_class = BimpmHead
