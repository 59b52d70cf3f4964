"""A HierBert that finds candidates, and an ERAMM, if there is one, that confirms them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm

from ..pipelines.inputs import windows
from ..runtime.loading import ModelSource, as_pipeline
from ..runtime.ray_cluster import on_cluster
from .vectors import Vectors

_PART_TOKENS = 2048


@dataclass(frozen=True)
class Encoded:
    """Some texts, as the two models read them."""

    texts: list[str]
    vectors: Vectors
    states: list[torch.Tensor] | None


class Matcher:
    def __init__(self, model: ModelSource, reranker: ModelSource) -> None:
        self.embedder: Any = as_pipeline(model)
        self.reranker: Any = None if reranker is None else as_pipeline(reranker)
        if not self.embedder.model.reads_sentences:
            raise ValueError("`model` finds the candidates, so it must be a HierBert. Give an ERAMM as `reranker`.")
        self.pipes = [self.embedder]
        if self.reranker is not None:
            if self.reranker.model.reads_sentences:
                raise ValueError("`reranker` confirms the candidates, so it must be a trained ERAMM.")
            self.reranker.model.check_has_states("Reranking")
            self.reranker.model.check_can_score()
            self.pipes.append(self.reranker)

    @property
    def scorer(self) -> Any:
        """The pipeline whose score and threshold count."""
        return self.pipes[-1]

    def encode(self, texts: Sequence[str], ray: str | None = None) -> Iterator[Encoded]:
        """In parts of bounded size."""
        streams = [on_cluster(pipe, ray).encode(texts) for pipe in self.pipes]
        shown = tqdm(texts, "Encoding", unit=" texts", mininterval=1, delay=2, smoothing=0)
        for window in windows(zip(shown), _PART_TOKENS):
            vectors, *states = (list(islice(stream, len(window))) for stream in streams)
            split = Vectors.split(vectors, self.embedder.model.config.lexical_size)
            yield Encoded([text for (text,) in window], split, states[0] if states else None)
        for stream in streams:
            stream.close()

    @torch.no_grad()
    def rerank(self, firsts: Sequence[torch.Tensor], seconds: Sequence[torch.Tensor]) -> np.ndarray:
        if not firsts:
            return np.empty(0)
        device = self.reranker.device
        sides = ([states.to(device) for states in side] for side in (firsts, seconds))
        scores = self.reranker.model.match(*sides).cpu().numpy()
        if not np.isfinite(scores).all():
            raise ValueError("The reranker gave a score that is not finite: its weights are broken.")
        return scores
