"""HierBert's Transformer over sentence vectors. It starts as the identity."""

import torch
from torch import nn
from torch.nn import functional

from ..configuration.configuration_hierbert import HierBertConfig
from .layers import attend


class ResidualOutput(nn.Linear):
    """The last layer of a residual branch. It is initialised to zero, which closes the branch."""


def sinusoidal_positions(length: int, size: int, device: torch.device) -> torch.Tensor:
    """The `[length, size]` positions of Vaswani et al. (2017): sines in even columns and cosines in odd ones."""
    frequencies = 10_000 ** (-torch.arange(0, size, 2, device=device) / size)
    angles = torch.arange(length, device=device)[:, None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :size]


class DocumentLayer(nn.Module):
    """A pre-norm Transformer encoder layer."""

    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        if size % heads:
            raise ValueError(f"document_heads ({heads}) must divide the size of the sentence vectors ({size}).")
        self.heads = heads
        self.attention_norm = nn.LayerNorm(size)
        self.query_key_value = nn.Linear(size, 3 * size)
        self.attention_output = ResidualOutput(size, size)
        self.feed_forward_norm = nn.LayerNorm(size)
        self.feed_forward_input = nn.Linear(size, 4 * size)
        self.feed_forward_output = ResidualOutput(4 * size, size)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        projected = self.query_key_value(self.attention_norm(states)).unflatten(-1, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # each [batch, heads, sentences, size / heads]
        attended = attend(query, key, value, mask)
        states = states + self.dropout(self.attention_output(attended.transpose(1, 2).flatten(2)))
        expanded = functional.gelu(self.feed_forward_input(self.feed_forward_norm(states)))
        return states + self.dropout(self.feed_forward_output(expanded))


class DocumentEncoder(nn.Module):
    """Adds positions to `[batch, sentences, size]` vectors, and lets the sentences attend to each other."""

    def __init__(self, config: HierBertConfig, size: int) -> None:
        super().__init__()
        self.position_scale = nn.Parameter(torch.zeros(1)) if config.learn_position_scale else None
        self.layers = nn.ModuleList(
            DocumentLayer(size, config.document_heads, config.document_dropout) for _ in range(config.document_layers)
        )

    def forward(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        positions = sinusoidal_positions(states.shape[1], states.shape[2], states.device).to(states.dtype)
        states = states + (positions if self.position_scale is None else self.position_scale * positions)
        for layer in self.layers:
            states = layer(states, mask)
        return states
