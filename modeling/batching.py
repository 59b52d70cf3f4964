"""Runs sequences of unequal length in batches of like length, under a token budget."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch.nn.utils.rnn import pad_sequence

Item = TypeVar("Item")

_CPU_TOKENS = 2048
_ACCELERATOR_TOKENS = 32768
_PADDING_SHARE = 1 / 32  # of the budget: about what starting another batch costs


@dataclass(frozen=True)
class BatchBudget:
    """The most that one batch holds: `tokens`, padding included, and `rows`. A longer sequence runs alone."""

    tokens: int
    rows: int | None = None

    @classmethod
    def for_device(cls, device: torch.device) -> "BatchBudget":
        return cls(_CPU_TOKENS if device.type == "cpu" else _ACCELERATOR_TOKENS)


def map_in_batches(
    function: Callable[[list[Item]], Sequence[torch.Tensor] | torch.Tensor],
    items: Sequence[Item],
    budget: BatchBudget,
    length: Callable[..., int] = len,
) -> list[torch.Tensor]:
    """Apply `function`, which gives one tensor for each item of a batch, and return its results in the items' order."""
    results: dict[int, torch.Tensor] = {}
    for batch in _group_by_length([length(item) for item in items], budget):
        results.update(zip(batch, function([items[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(items))]


def pad_with_mask(sequences: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    """Stack sequences, zero-padded on the right, and give the `[batch, length]` mask of their real positions."""
    padded = pad_sequence(list(sequences), batch_first=True)
    return padded, length_mask([len(sequence) for sequence in sequences], padded.device)


def length_mask(lengths: list[int], device: torch.device) -> torch.Tensor:
    """The `[batch, longest]` mask that is true at each row's first `length` positions."""
    return torch.arange(max(lengths), device=device) < torch.tensor(lengths, device=device)[:, None]


def _group_by_length(lengths: list[int], budget: BatchBudget) -> Iterator[list[int]]:
    batch: list[int] = []
    padding = 0
    # Longest first, so that running out of memory happens at once.
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        if batch:
            width = lengths[batch[0]]
            padding += width - lengths[index]
            is_full = (len(batch) + 1) * width > budget.tokens or len(batch) == budget.rows
            if is_full or padding > budget.tokens * _PADDING_SHARE:
                yield batch
                batch, padding = [], 0
        batch.append(index)
    if batch:
        yield batch
