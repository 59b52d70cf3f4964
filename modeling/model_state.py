"""Tells whether a model would still encode as it did.

torch does not count writes through `tensor.data` or NumPy, so the weights themselves are read. Of the word embeddings,
which can be most of a model, only the rows of the tokens that were encoded are.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

import torch
from transformers import PreTrainedModel

_WEIGHTS_PER_CHARACTER = 2**18  # reading these takes a small part of the time that encoding a character does


class ModelState:
    """`embeddings` are the tables of word embeddings, and `tensors` all other weights."""

    def __init__(self, model: PreTrainedModel, embeddings: list[torch.Tensor], tensors: list[torch.Tensor]) -> None:
        self._embeddings, device = embeddings, model.device
        self._summary = (
            list(map(id, model.modules())),
            [(tensor.dtype, tensor.device, tensor.shape) for tensor in (*embeddings, *tensors)],
            _checksums(tensors, device),
            torch.is_autocast_enabled(device.type) and torch.get_autocast_dtype(device.type),
            repr({name: value for name, value in vars(model.config).items() if name != "text_config"}),
        )
        self._tokens: set[int] = set()
        self._rows: tuple[list[int], list[torch.Tensor]] = [], []  # in one tuple, as threads share it

    def add_tokens(self, tokens: Iterable[int]) -> None:
        if new := list(set(tokens) - self._tokens):
            self._tokens.update(new)
            ids, rows = self._rows
            added = [table.detach()[new] for table in self._embeddings]
            self._rows = ids + new, [torch.cat(parts) for parts in zip(rows, added, strict=True)] if ids else added

    def still_holds(self, now: "ModelState") -> bool:
        ids, rows = self._rows
        if self._summary != now._summary:
            return False
        self._embeddings = now._embeddings
        return not ids or all(
            table.detach()[ids].equal(kept) for table, kept in zip(now._embeddings, rows, strict=True)
        )


def read_state(model: PreTrainedModel, embeddings: list[torch.Tensor], characters: int) -> ModelState | None:
    """None where the weights cannot be read, or encoding so many characters would not repay that."""
    tensors = [t for t in chain(model.parameters(), model.buffers()) if not any(t is table for table in embeddings)]
    # An offloaded weight is on the meta device, and a quantised one is a subclass.
    are_readable = all(type(t) in (torch.Tensor, torch.nn.Parameter) and not t.is_meta for t in tensors)
    is_cheap = sum(map(torch.numel, tensors)) <= characters * _WEIGHTS_PER_CHARACTER
    return ModelState(model, embeddings, tensors) if are_readable and is_cheap else None


@torch.no_grad()
def _checksums(tensors: list[torch.Tensor], device: torch.device) -> bytes:
    """Each matrix times a fixed random vector, which runs at the speed of memory and tells each place apart."""
    parts = [torch.empty(0, device=device)]
    with torch.autocast(device.type, enabled=False):
        for tensor in tensors:
            values = tensor.float()
            if values.dim() > 1:
                values = values.flatten(1) @ _random_vector(values[0].numel(), values.device)
            parts.append(values.flatten().to(device))
    return torch.cat(parts).cpu().numpy().tobytes()


@lru_cache
def _random_vector(size: int, device: torch.device) -> torch.Tensor:
    generator = torch.Generator().manual_seed(0)
    return (1 + torch.rand(size, generator=generator, dtype=torch.float32, device="cpu")).to(device)
