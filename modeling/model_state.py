"""Tells whether a model would still encode as it did.

torch does not count writes through `tensor.data` or NumPy, so the weights themselves are read. Of the word embeddings,
which can be most of a model, only the rows of the tokens that were encoded are.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Any

import torch

_WEIGHTS_PER_CHARACTER = 2**18  # reading these takes a small part of the time that encoding a character does


class ModelState:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._embeddings, tensors = _weights(model)
        device = tensors[0].device.type
        self._summary = (
            list(map(id, model.modules())),
            [(tensor.dtype, tensor.device, tensor.shape) for tensor in (*self._embeddings, *tensors)],
            _checksums(tensors),
            torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device),
            repr({name: value for name, value in vars(model.config).items() if name != "text_config"}),
            (id(tokenizer), len(tokenizer)),
            {name: value for name, value in vars(tokenizer).items() if isinstance(value, int | str)},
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


def is_worth_checking(model: Any, characters: int) -> bool:
    """Whether a `ModelState` can be had, at a small cost beside that of encoding so many characters."""
    # An adapter can be switched with no change to any weight.
    if hasattr(model, "peft_config") or hasattr(model.backbone, "peft_config"):
        return False
    _, tensors = _weights(model)
    # An offloaded weight is on the meta device, and a quantised one is a subclass.
    are_readable = all(type(t) in (torch.Tensor, torch.nn.Parameter) and not t.is_meta for t in tensors)
    return are_readable and sum(map(torch.numel, tensors)) <= characters * _WEIGHTS_PER_CHARACTER


def _weights(model: Any) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
    """The word embeddings, which an export lacks, and all other tensors."""
    embeddings = [] if model.config.export else [model.get_input_embeddings().weight]
    tensors = chain(model.parameters(), model.buffers())
    return embeddings, [tensor for tensor in tensors if not any(tensor is table for table in embeddings)]


@torch.no_grad()
def _checksums(tensors: list[torch.Tensor]) -> bytes:
    """Each matrix times a fixed random vector, which runs at the speed of memory and tells each place apart."""
    parts = []
    with torch.autocast(tensors[0].device.type, enabled=False):
        for tensor in tensors:
            values = tensor.float()
            if values.dim() > 1:
                values = values.flatten(1) @ _random_vector(values[0].numel(), values.device)
            parts.append(values.flatten().to(tensors[0].device))
    return torch.cat(parts).cpu().numpy().tobytes()


@lru_cache
def _random_vector(size: int, device: torch.device) -> torch.Tensor:
    generator = torch.Generator().manual_seed(0)
    return (1 + torch.rand(size, generator=generator, dtype=torch.float32, device="cpu")).to(device)
