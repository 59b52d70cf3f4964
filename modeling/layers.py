"""Layers that more than one model can use. States are `[batch, length, size]`, and masks are true at real tokens."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

_MIN_FOLDED_TOKENS = 128  # with fewer, adding the weights up takes longer than it saves


def attend(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor,
    scale: float | None = None,
    dropout: float = 0.0,
) -> torch.Tensor:
    """Attention over `[batch, heads, length, size]`. The fused kernel never holds all of the dot products."""
    mask = mask[:, None, None]
    if torch.compiler.is_compiling():  # ONNX Runtime does not broadcast a mask over the queries
        mask = mask.expand(-1, -1, query.shape[2], -1)
    elif dropout and query.device.type == "cpu" and query.dtype == torch.bfloat16:
        # With dropout a CPU has no fused kernel, and torch's stand-in for it, in fp32, takes four times as long.
        products = query @ key.mT * (scale or query.shape[-1] ** -0.5)
        return functional.dropout(products.masked_fill(~mask, -torch.inf).softmax(-1), dropout) @ value
    elif query.is_cuda:
        # cuDNN's kernel is planned anew for each shape, and nearly every batch has a new one.
        with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
            return functional.scaled_dot_product_attention(query, key, value, mask, dropout_p=dropout, scale=scale)
    return functional.scaled_dot_product_attention(query, key, value, mask, dropout_p=dropout, scale=scale)


def cross_attend(states: torch.Tensor, other: torch.Tensor, other_mask: torch.Tensor, scale: float) -> torch.Tensor:
    """For each token, the other text's states averaged by the softmax of their dot products with it."""
    return attend(states[:, None], other[:, None], other[:, None], other_mask, scale=scale)[:, 0]


def compare_states(h: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """`[h; other; h - other; h * other]`."""
    return torch.cat([h, other, h - other, h * other], -1)


def principal_axes(rows: torch.Tensor, count: int) -> torch.Tensor:
    """The `[size, count]` directions in which `rows` differ most, the first of them last."""
    centered = rows - rows.mean(0)
    return torch.linalg.eigh(centered.T @ centered).eigenvectors[:, -count:]


class BiLstm(nn.LSTM):
    """One bidirectional layer over the real tokens alone: its backward direction does not start in the padding."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size, batch_first=True, bidirectional=True)

    def forward(self, states: torch.Tensor, mask: torch.Tensor, in_bf16: bool = False) -> torch.Tensor:  # type: ignore[override]
        """With `in_bf16`, a CPU applies the input weights, which are nearly all of the work, in bf16."""
        lengths = mask.sum(1)
        if states.device.type != "cpu":
            packed = pack_padded_sequence(states, lengths.cpu(), batch_first=True, enforce_sorted=False)
            return pad_packed_sequence(super().forward(packed)[0], batch_first=True, total_length=states.shape[1])[0]
        # oneDNN's kernel is twice as fast, and takes no packed rows. Read forwards, a mirrored row is read backwards.
        steps = torch.arange(states.shape[1])
        mirror = torch.where(mask, lengths[:, None] - 1 - steps, steps) + len(steps) * torch.arange(len(mask))[:, None]

        def mirrored(rows: torch.Tensor) -> torch.Tensor:
            return rows.flatten(0, 1).index_select(0, mirror.flatten()).view(rows.shape)

        def read(weights: list, is_backward: bool) -> torch.Tensor:
            rows, input_weights = self._shorten(states, weights[0])
            weights = [input_weights, *weights[1:]]
            if in_bf16:
                with torch.autocast("cpu", torch.bfloat16):
                    rows = functional.linear(rows, weights[0]).to(states.dtype)
                weights = [torch.eye(rows.shape[-1], dtype=rows.dtype), *weights[1:]]
            zeros = rows.new_zeros(1, len(rows), self.hidden_size)
            rows = mirrored(rows) if is_backward else rows
            rows = torch.lstm(rows, (zeros, zeros), weights, True, 1, 0.0, self.training, False, True)[0]
            return mirrored(rows) if is_backward else rows

        return torch.cat(list(map(read, self.all_weights, (False, True))), -1)

    def _shorten(self, states: torch.Tensor, weights: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Inputs and input weights that have the same product as these."""
        return states, weights


class ComparisonLstm(BiLstm):
    """A `BiLstm` over what `compare_states` gives."""

    def _shorten(self, states: torch.Tensor, weights: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        if states.shape[0] * states.shape[1] < _MIN_FOLDED_TOKENS:
            return states, weights
        return without_first_part(states), fold_first_part(weights)


def without_first_part(comparison: torch.Tensor) -> torch.Tensor:
    """`h` is the sum of the next two parts of `compare_states`, so a linear layer needs only the last three."""
    return comparison[..., comparison.shape[-1] // 4 :]


def fold_first_part(weights: torch.Tensor) -> torch.Tensor:
    """The weights that make of `without_first_part(m)` what `weights` make of `m`."""
    own, other, difference, product = weights.chunk(4, -1)
    return torch.cat([own + other, own + difference, product], -1)


def sum_pool(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return states.masked_fill(~mask[..., None], 0).sum(1, dtype=torch.promote_types(states.dtype, torch.float32))


def mean_pool(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return (sum_pool(states, mask) / mask.sum(1, keepdim=True)).to(states.dtype)


def max_pool(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return states.masked_fill(~mask[..., None], -torch.inf).amax(1)


def mean_and_max(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return torch.cat([mean_pool(states, mask), max_pool(states, mask)], -1)


def last_states(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return states[torch.arange(len(states)), mask.sum(1) - 1]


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
    "lasttoken": last_states,
}
