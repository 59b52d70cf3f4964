"""Encodings that last from call to call, in bounded memory, so that no text or sentence is read twice."""

import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import torch

from ..modeling.batching import BatchBudget
from ..modeling.interface import PairModel
from ..modeling.model_state import ModelState
from ..modeling.segments import SegmentedText
from ..modeling.tokenization_zhsim import ZhsimTokenizer

CACHE_BYTES = 384 * 2**20

_ENTRY_BYTES = 600  # a tensor's Python object, and its place in the dict
_TOKEN_BYTES = 32


class EncodingCache:
    """The most recently used encodings, by key. Threads can share it. Without a `state` it serves one window."""

    def __init__(self, state: ModelState | None = None, tokenizer_state: object = None) -> None:
        self._encodings: OrderedDict[tuple, torch.Tensor] = OrderedDict()
        self._bytes = 0
        self._state, self._tokenizer_state = state, tokenizer_state
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple:
        return type(self), ()

    def renewed(self, state: ModelState, tokenizer: ZhsimTokenizer) -> "EncodingCache":
        """This cache, or an empty one if anything that its encodings came from has changed."""
        settings = {name: value for name, value in vars(tokenizer).items() if isinstance(value, int | str)}
        tokenizer_state = id(tokenizer), len(tokenizer), settings, dict(tokenizer.prompts)
        holds = tokenizer_state == self._tokenizer_state and self._state is not None and self._state.still_holds(state)
        return self if holds else EncodingCache(state, tokenizer_state)

    def depend_on(self, texts: Sequence[SegmentedText]) -> None:
        """Call it before these are encoded."""
        if self._state is not None:
            with self._lock:
                self._state.add_tokens(chain.from_iterable(chain.from_iterable(texts)))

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

    def trim(self, max_bytes: int) -> None:
        with self._lock:
            while self._bytes > max_bytes:
                self._bytes -= _size(*self._encodings.popitem(last=False))


def _apart_from_its_batch(encoding: torch.Tensor) -> torch.Tensor:
    """A view would keep its whole batch in memory."""
    return encoding if encoding.untyped_storage().nbytes() == encoding.nbytes else encoding.clone()


def _size(key: tuple, encoding: torch.Tensor) -> int:
    held = sys.getsizeof(key[0]) if isinstance(key[0], str) else _TOKEN_BYTES * len(key)
    return _ENTRY_BYTES + held + encoding.nbytes


@dataclass(frozen=True)
class CachedEncoder:
    """From normalised texts to encodings, through a cache."""

    model: PairModel
    tokenizer: ZhsimTokenizer
    cache: EncodingCache
    budget: BatchBudget

    @torch.no_grad()
    def texts(
        self,
        normalized: Sequence[str],
        max_length: int | None = None,
        long_text: str | None = None,
        prompt_name: str | None = None,
    ) -> list[torch.Tensor]:
        """What `model.encode` gives."""

        def encode(keys: list[tuple]) -> list[torch.Tensor]:
            texts = self.tokenizer.segment([text for text, *_ in keys], max_length, True, long_text, prompt_name)
            self.cache.depend_on(texts)
            return self.model.encode(texts, self.budget, self.cache.get)

        long_text = long_text or self.tokenizer.long_text
        return self.cache.get([(text, max_length, long_text, prompt_name) for text in normalized], encode)
