"""Layers that more than one model can use. States are `[batch, length, size]`, and masks are true at real tokens."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def cross_attend(states: torch.Tensor, other: torch.Tensor, other_mask: torch.Tensor, scale: float) -> torch.Tensor:
    """For each token, the other text's states averaged by the softmax of their dot products with it."""
    # The fused kernel never holds the whole [length, other length] matrix, and it sums in fp32.
    query, context = states[:, None], other[:, None]
    return functional.scaled_dot_product_attention(query, context, context, other_mask[:, None, None], scale=scale)[
        :, 0
    ]


def run_lstm(lstm: nn.LSTM, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """Run `lstm` over the real tokens alone, so that its backward direction does not start in the padding."""
    packed = pack_padded_sequence(states, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
    return pad_packed_sequence(lstm(packed)[0], batch_first=True, total_length=states.shape[1])[0]


def sum_pool(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return states.masked_fill(~mask[..., None], 0).sum(1, dtype=torch.promote_types(states.dtype, torch.float32))


def mean_pool(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return (sum_pool(states, mask) / mask.sum(1, keepdim=True)).to(states.dtype)


def max_pool(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return states.masked_fill(~mask[..., None], -torch.inf).amax(1)


def _position_weighted_pool(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    weights = mask.cumsum(1) * mask
    return sum_pool(states * (weights / weights.sum(1, keepdim=True))[..., None], mask)


# By sentence-transformers' names.
POOLINGS: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "cls": lambda states, mask: states[:, 0],
    "max": max_pool,
    "mean": mean_pool,
    "mean_sqrt_len_tokens": lambda states, mask: sum_pool(states, mask) / mask.sum(1, keepdim=True).sqrt(),
    "weightedmean": _position_weighted_pool,
    "lasttoken": lambda states, mask: states[torch.arange(len(states)), mask.sum(1) - 1],
}
