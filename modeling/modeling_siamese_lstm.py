"""Siamese-LSTM: one BiLSTM reads each text alone, and a classifier compares the two vectors."""

import torch
from torch import nn

from ..configuration.configuration_baselines import SiameseLstmConfig
from .layers import BiLstm, mean_and_max
from .modeling_baseline import CharacterModel, two_layer_classifier


class SiameseLstmHead(nn.Module):
    def __init__(self, config: SiameseLstmConfig) -> None:
        super().__init__()
        self.lstm = BiLstm(config.embedding_size, config.layer_size)
        self.classifier = two_layer_classifier(8 * config.layer_size, config)

    def forward(self, a: torch.Tensor, mask_a: torch.Tensor, b: torch.Tensor, mask_b: torch.Tensor) -> torch.Tensor:
        u, v = (mean_and_max(self.lstm(text, mask), mask) for text, mask in ((a, mask_a), (b, mask_b)))
        return self.classifier(torch.cat([(u - v).abs(), u * v], -1))


class SiameseLstmForSequencePairClassification(CharacterModel):
    config: SiameseLstmConfig
    head_class = SiameseLstmHead
