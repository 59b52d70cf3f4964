"""ABCNN-3: Yin et al. (2016), "Attention-Based Convolutional Neural Network for Modeling Sentence Pairs"."""

import torch
from torch import nn
from torch.nn import functional

from ..configuration.configuration_baselines import AbcnnConfig
from .layers import mean_pool
from .modeling_baseline import CharacterModel, two_layer_classifier

_WIDTH = 3
_MAX_TOKENS = 512

Sides = list[torch.Tensor]


def _attention(texts: Sides, masks: Sides) -> Sides:
    """`1 / (1 + distance)` between the tokens, with each text's as the rows in turn."""
    distances = torch.cdist(texts[0], texts[1], compute_mode="donot_use_mm_for_euclid_dist")
    weights = (masks[0][:, :, None] & masks[1][:, None]) / (1 + distances)
    return [weights, weights.mT]


class AbcnnBlock(nn.Module):
    """Attention adds a channel before a wide convolution, and weighs the pooling after it."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.attention_features = nn.Linear(_MAX_TOKENS, input_size, bias=False)
        self.convolution = nn.Conv1d(2 * input_size, size, _WIDTH, padding=_WIDTH - 1)

    def forward(self, texts: Sides, masks: Sides) -> tuple[Sides, Sides]:
        """The next block's inputs, and each text's mean."""
        wide_masks = [functional.pad(mask, (_WIDTH - 1, 0), value=True) for mask in masks]
        convolved = []
        for text, weights in zip(texts, _attention(texts, masks), strict=True):
            features = functional.linear(weights, self.attention_features.weight[:, : weights.shape[2]])
            convolved.append(self.convolution(torch.cat([text, features], -1).mT).mT.tanh())
        pooled = [
            (states * weights.sum(-1, keepdim=True)).unfold(1, _WIDTH, 1).mean(-1) * mask[..., None]
            for states, weights, mask in zip(convolved, _attention(convolved, wide_masks), masks, strict=True)
        ]
        return pooled, list(map(mean_pool, convolved, wide_masks))


class AbcnnHead(nn.Module):
    def __init__(self, config: AbcnnConfig) -> None:
        super().__init__()
        sizes = [config.embedding_size] + [config.layer_size] * config.blocks
        self.blocks = nn.ModuleList(AbcnnBlock(size, config.layer_size) for size in sizes[:-1])
        self.classifier = two_layer_classifier(sum(sizes) + len(sizes), config)

    def forward(self, a: torch.Tensor, mask_a: torch.Tensor, b: torch.Tensor, mask_b: torch.Tensor) -> torch.Tensor:
        texts, masks = [a, b], [mask_a, mask_b]
        levels = [list(map(mean_pool, texts, masks))]
        for block in self.blocks:
            texts, means = block(texts, masks)
            levels.append(means)
        # The paper classifies the cosines alone.
        features = [part for u, v in levels for part in (functional.cosine_similarity(u, v)[:, None], (u - v).abs())]
        return self.classifier(torch.cat(features, -1))


class AbcnnForSequencePairClassification(CharacterModel):
    config: AbcnnConfig
    head_class = AbcnnHead
