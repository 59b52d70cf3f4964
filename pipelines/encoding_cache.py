"""Encodings that last from call to call, in bounded memory, for as long as the model stays the same."""

import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from itertools import chain
from typing import Any

import torch

CACHE_BYTES = 384 * 2**20

_ENTRY_BYTES = 600  # a tensor's Python object, and its place in the dict
_TOKEN_BYTES = 32
_SAMPLED_VALUES = 16


class EncodingCache:
    """The most recently used encodings, by key. Threads can share it."""

    def __init__(self) -> None:
        self._encodings: OrderedDict[Hashable, torch.Tensor] = OrderedDict()
        self._bytes = 0
        self._state: object = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple:
        return type(self), ()

    def renewed(self, model: Any, tokenizer: Any) -> "EncodingCache":
        """This cache, or an empty one if anything that its encodings came from has changed."""
        # An adapter can be switched with no change to any weight.
        has_adapters = hasattr(model, "peft_config") or hasattr(model.backbone, "peft_config")
        state = object() if has_adapters else (model_state(model), _tokenizer_state(tokenizer))
        if state == self._state:
            return self
        cache = EncodingCache()
        cache._state = state
        return cache

    def get(self, keys: Sequence[tuple], encode: Callable[[list], Sequence[torch.Tensor]]) -> list[torch.Tensor]:
        """The encoding of each key. `encode` sees only those that are not held, each of them once."""
        with self._lock:
            found = {key: self._encodings[key] for key in keys if key in self._encodings}
            for key in found:
                self._encodings.move_to_end(key)
        if new := [key for key in dict.fromkeys(keys) if key not in found]:
            found.update(zip(new, map(_apart_from_its_batch, encode(new)), strict=True))
            with self._lock:
                for key in new:
                    self._bytes += _size(key, found[key]) * (key not in self._encodings)
                    self._encodings[key] = found[key]
        return [found[key] for key in keys]

    def trim(self, most_bytes: int) -> None:
        with self._lock:
            while self._bytes > most_bytes:
                self._bytes -= _size(*self._encodings.popitem(last=False))


def model_state(model: Any) -> tuple:
    """Unequal once the model would encode differently.

    torch counts the changes to a tensor, except those made through `.data`, which a sample of the values shows.
    """
    modules = list(model.modules())
    held = chain.from_iterable(chain(module._parameters.values(), module._buffers.values()) for module in modules)
    tensors = [tensor for tensor in held if tensor is not None]
    with torch.no_grad():
        parts = [tensor.reshape(-1)[:: 1 + tensor.numel() // _SAMPLED_VALUES] for tensor in tensors]
        sample = torch.cat([part.to(parts[0].device, torch.float32) for part in parts]).cpu().numpy().tobytes()
    versions = [(tensor.data_ptr(), tensor.dtype, tensor.is_inference() or tensor._version) for tensor in tensors]
    device = tensors[0].device.type
    autocast = torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device)
    settings = repr({name: value for name, value in vars(model.config).items() if name != "text_config"})
    return list(map(id, modules)), versions, sample, autocast, settings


def _tokenizer_state(tokenizer: Any) -> tuple:
    settings = {name: value for name, value in vars(tokenizer).items() if isinstance(value, int | str)}
    return id(tokenizer), len(tokenizer), settings


def _apart_from_its_batch(encoding: torch.Tensor) -> torch.Tensor:
    """A view would keep its whole batch in memory."""
    return encoding if encoding.untyped_storage().nbytes() == encoding.nbytes else encoding.clone()


def _size(key: Any, encoding: torch.Tensor) -> int:
    held = sys.getsizeof(key[0]) if isinstance(key[0], str) else _TOKEN_BYTES * len(key)
    return _ENTRY_BYTES + held + encoding.nbytes
