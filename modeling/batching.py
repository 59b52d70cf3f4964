"""Runs sequences of unequal length in batches of like length, under a token budget."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np
import torch

Item = TypeVar("Item")

_CPU_TOKENS = 2048
_ACCELERATOR_TOKENS = 32768
_PADDING_SHARE = 1 / 32  # of the budget: about what starting another batch costs

# Called before each batch. A server sets one that raises once nobody waits for the result.
before_batch: ContextVar[Callable[[], None]] = ContextVar("before_batch", default=lambda: None)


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
    is_padding_free: bool = False,
) -> list[torch.Tensor]:
    """Apply `function`, which gives one tensor for each item of a batch, and return its results in the items' order."""
    results: dict[int, torch.Tensor] = {}
    max_padding = budget.tokens * (1 if is_padding_free else _PADDING_SHARE)
    for batch in _group_by_length([length(item) for item in items], budget, max_padding):
        before_batch.get()()
        results.update(zip(batch, function([items[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(items))]


def pad_with_mask(sequences: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    """Stack sequences, zero-padded on the right, and give the `[batch, length]` mask of their real positions."""
    # torch's `pad_sequence` copies each row alone, and its backward pass copies the whole batch for each row.
    rows = torch.cat(list(sequences))
    mask = length_mask([sequence.shape[0] for sequence in sequences], torch.device("cpu"))
    if rows.shape[0] < mask.numel():
        real = send(mask.flatten().nonzero()[:, 0], rows.device)
        rows = rows.new_zeros(mask.numel(), *rows.shape[1:]).index_copy_(0, real, rows)
    return rows.view(*mask.shape, *rows.shape[1:]), send(mask, rows.device)


def unpad(padded: torch.Tensor, mask: torch.Tensor) -> Sequence[torch.Tensor]:
    """The reverse of `pad_with_mask`."""
    return padded.flatten(0, 1).index_select(0, mask.flatten().nonzero()[:, 0]).split(mask.sum(1).tolist())


def send(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """From the CPU, without waiting for the work that a CUDA device has queued."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def length_mask(lengths: list[int], device: torch.device) -> torch.Tensor:
    """The `[batch, longest]` mask that is true at each row's first `length` positions."""
    return torch.from_numpy(np.arange(max(lengths)) < np.array(lengths)[:, None]).to(device)


def join_ids(sequences: Iterable[Sequence[int]]) -> torch.Tensor:
    """Token ids end to end, on the CPU."""
    return torch.from_numpy(np.fromiter(chain.from_iterable(sequences), np.int64))


def _group_by_length(lengths: list[int], budget: BatchBudget, max_padding: float) -> Iterator[list[int]]:
    batch: list[int] = []
    padding = 0
    # Longest first, so that running out of memory happens at once.
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        if batch:
            width = lengths[batch[0]]
            padding += width - lengths[index]
            is_full = (len(batch) + 1) * width > budget.tokens or len(batch) == budget.rows
            if is_full or padding > max_padding:
                yield batch
                batch, padding = [], 0
        batch.append(index)
    if batch:
        yield batch
