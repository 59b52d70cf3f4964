"""ESIM: Chen et al. (2017), "Enhanced LSTM for Natural Language Inference"."""

import torch
from torch import nn

from ..configuration.configuration_baselines import EsimConfig
from .layers import BiLstm, compare_states, cross_attend, mean_and_max
from .modeling_baseline import CharacterModel, two_layer_classifier


class EsimHead(nn.Module):
    def __init__(self, config: EsimConfig) -> None:
        super().__init__()
        size = config.layer_size
        self.encoding = BiLstm(config.embedding_size, size)
        self.projection = nn.Sequential(nn.Linear(8 * size, size), nn.ReLU())
        self.composition = BiLstm(size, size)
        self.classifier = two_layer_classifier(8 * size, config)

    def forward(self, a: torch.Tensor, mask_a: torch.Tensor, b: torch.Tensor, mask_b: torch.Tensor) -> torch.Tensor:
        a, b = self.encoding(a, mask_a), self.encoding(b, mask_b)
        return self.classifier(torch.cat([self._infer(a, mask_a, b, mask_b), self._infer(b, mask_b, a, mask_a)], -1))

    def _infer(
        self, h: torch.Tensor, mask: torch.Tensor, other: torch.Tensor, other_mask: torch.Tensor
    ) -> torch.Tensor:
        local = self.projection(compare_states(h, cross_attend(h, other, other_mask, scale=1)))
        return mean_and_max(self.composition(local, mask), mask)


class EsimForSequencePairClassification(CharacterModel):
    config: EsimConfig
    head_class = EsimHead
