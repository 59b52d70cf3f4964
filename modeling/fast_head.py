"""A shortcut for ERAMM's equations 1 to 7, where texts recur in a batch, as a query does against a bank.

Of the LSTM's input `[h; h~; h - h~; h * h~]`, the first three parts are linear in the two texts' states. So the input
weights are applied to each distinct text once, and only the product is left for each pair.
"""

from collections.abc import Sequence

import torch
from torch.nn import functional

from .batching import pad_with_mask
from .fast_backbone import onednn_linear
from .layers import BiLstm

Side = tuple[torch.Tensor, torch.Tensor]  # padded rows, and their mask

_MIN_PAIRS, _MIN_WIDTH = 16, 256
_MAX_DISTINCT_SHARE = 0.7


def is_worth_projecting_once(pairs: Sequence[Sequence[torch.Tensor]]) -> bool:
    """A GPU projects for next to nothing, and the shortcut works in place, so it has no gradients."""
    states = pairs[0][0]
    if len(pairs) < _MIN_PAIRS or states.shape[1] < _MIN_WIDTH or not states.is_cpu or torch.is_grad_enabled():
        return False
    return len({id(text) for pair in pairs for text in pair}) <= _MAX_DISTINCT_SHARE * 2 * len(pairs)


def compare_projecting_once(lstm: BiLstm, pairs: Sequence[Sequence[torch.Tensor]], scale: float) -> list[Side]:
    """The LSTM's outputs for the first texts, and for the second."""
    inputs, recurrent, *biases = (torch.stack(both) for both in zip(*lstm.all_weights, strict=True))
    own, other, difference, product = inputs.flatten(0, 1).chunk(4, -1)
    texts = {id(text): text for pair in pairs for text in pair}
    lengths = [text.shape[0] for text in texts.values()]
    states = torch.cat(list(texts.values())).to(inputs.dtype)
    as_own = _project(states, own + difference) + (biases[0] + biases[1]).flatten()
    as_other = _project(states, other - difference)
    rows = dict(zip(texts, torch.arange(len(states)).split(lengths), strict=True))

    def read(tokens: torch.Tensor, mask: torch.Tensor, others: torch.Tensor, other_mask: torch.Tensor) -> Side:
        h, other = functional.embedding(tokens, states), functional.embedding(others, states)
        weights = (h @ other.mT * scale).masked_fill(~other_mask[:, None], -torch.inf).softmax(-1)
        gates = _project(h * (weights @ other), product).add_(functional.embedding(tokens, as_own))
        return _run_lstm(gates.baddbmm_(weights, functional.embedding(others, as_other)), mask, recurrent), mask

    first, second = (pad_with_mask([rows[id(text)] for text in side]) for side in zip(*pairs, strict=True))
    return [read(*first, *second), read(*second, *first)]


def _project(states: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    with onednn_linear(states.device, states.shape[-1]):  # which takes only a Parameter
        return functional.linear(states, torch.nn.Parameter(weights.contiguous(), requires_grad=False))


def _run_lstm(gates: torch.Tensor, mask: torch.Tensor, recurrent: torch.Tensor) -> torch.Tensor:
    """torch's LSTM cannot be given inputs that are projected already."""
    outputs = gates.new_empty(*mask.shape, 2, recurrent.shape[-1])
    steps = range(mask.shape[1])
    for direction, (own, weights) in enumerate(zip(gates.chunk(2, -1), recurrent, strict=True)):
        state = cell = gates.new_zeros(len(mask), weights.shape[1])
        for step in reversed(steps) if direction else steps:
            admit, keep, new, show = torch.addmm(own[:, step], state, weights.T).chunk(4, -1)
            cell = (keep.sigmoid() * cell + admit.sigmoid() * new.tanh()) * mask[:, step, None]
            outputs[:, step, direction] = state = show.sigmoid() * cell.tanh()
    return outputs.flatten(2)
