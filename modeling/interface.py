"""What the pipeline, the index and the server need of a model. torch and ONNX Runtime each implement it."""

import os
from collections.abc import Callable, Sequence
from typing import Protocol

import torch

from ..configuration.configuration_base import SimilarityConfig
from .batching import BatchBudget
from .model_state import ModelState
from .segments import Segment, SegmentedText

# Gives each segment's tensor. It calls the function with only those that it does not hold.
SegmentCache = Callable[[Sequence[Segment], Callable[[list[Segment]], Sequence[torch.Tensor]]], list[torch.Tensor]]


class PairModel(Protocol):
    """`encode` sees each text alone, and `match` scores two encodings."""

    name_or_path: str
    training: bool

    @property
    def config(self) -> SimilarityConfig: ...

    def encode(
        self, texts: Sequence[SegmentedText], budget: BatchBudget | None = None, cache: SegmentCache | None = None
    ) -> list[torch.Tensor]:
        """The encoding of each text. It does not depend on the other texts, so it can be stored and reused."""

    def match(
        self, firsts: Sequence[torch.Tensor], seconds: Sequence[torch.Tensor], budget: BatchBudget | None = None
    ) -> torch.Tensor:
        """The `[batch]` scores, from 0 to 1, of pairs of encodings."""

    def default_budget(self) -> BatchBudget: ...

    def embedding_size(self) -> int:
        """Raise if the model has no embeddings."""

    def embed(self, encodings: Sequence[torch.Tensor]) -> torch.Tensor:
        """The `[batch, size]` unit vectors, for a vector database."""

    def check_can_score(self) -> None:
        """Raise if the model's scores would mean nothing."""

    def check_has_states(self, purpose: str) -> None:
        """Raise if an encoding is not what a backbone made of a text, which `purpose` needs."""

    def encoding_state(self, characters: int) -> ModelState | None:
        """What encodings now depend on, if that can be had at a small cost beside encoding so many characters."""

    def eval(self) -> object: ...

    def state_dict(self) -> dict[str, torch.Tensor]: ...

    def save_pretrained(self, save_directory: str | os.PathLike) -> None: ...


class SentenceModel(PairModel, Protocol):
    """A model whose tokenizer makes a segment of each sentence."""

    def encode_sentences(
        self, texts: Sequence[SegmentedText], budget: BatchBudget | None = None, cache: SegmentCache | None = None
    ) -> dict[Segment, torch.Tensor]:
        """The `[size]` embedding of each distinct sentence that the model reads in `texts`."""
