"""A HierBert that finds candidates, and an ERAMM, if there is one, that confirms them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, islice

import torch
from tqdm.auto import tqdm

from ..pipelines.inputs import windows
from ..pipelines.text_similarity import TextSimilarityPipeline
from ..runtime.loading import ModelSource, as_pipeline, is_hierbert
from ..runtime.ray_cluster import on_cluster
from .vectors import Vectors

_BATCH_TOKENS = 2048
_PAIRS_PER_BATCH = 2048


@dataclass(frozen=True)
class Encoded:
    """Some texts, as the two models read them."""

    texts: list[str]
    vectors: Vectors
    states: list[torch.Tensor] | None


class Matcher:
    def __init__(self, model: ModelSource, reranker: ModelSource) -> None:
        self.embedder = as_pipeline(model)
        self.reranker = None if reranker is None else as_pipeline(reranker)
        if not is_hierbert(embedding_model := self.embedder.model):
            raise ValueError("`model` finds the candidates, so it must be a HierBert. Give an ERAMM as `reranker`.")
        self.model, self.pipes = embedding_model, [self.embedder]
        if self.reranker is not None:
            if is_hierbert(self.reranker.model):
                raise ValueError("`reranker` confirms the candidates, so it must be a trained ERAMM.")
            self.reranker.model.check_has_states("Reranking")
            self.reranker.model.check_can_score()
            self.pipes.append(self.reranker)

    @property
    def scorer(self) -> TextSimilarityPipeline:
        """The pipeline whose score and threshold count."""
        return self.pipes[-1]

    def encode(
        self,
        texts: Sequence[str],
        ray: str | None = None,
        as_vectors: Callable[..., Vectors] = Vectors.fused,
        with_states: bool = True,
        **options: str,
    ) -> Iterator[Encoded]:
        """In batches of bounded size. `options` are the embedder's."""
        streams = [on_cluster(self.embedder, ray).encode(texts, **options)]
        if self.reranker is not None and with_states:
            streams.append(on_cluster(self.reranker, ray).encode(texts))
        shown = tqdm(texts, "Encoding", unit=" texts", mininterval=1, delay=2, smoothing=0) if len(texts) > 1 else texts
        for window in windows(zip(shown), _BATCH_TOKENS):
            vectors, *states = (list(islice(stream, len(window))) for stream in streams)
            split = as_vectors(vectors, self.model)
            yield Encoded([text for (text,) in window], split, states[0] if states else None)
        for stream in streams:
            stream.close()

    @torch.no_grad()
    def rerank(self, pairs: Iterable[tuple[torch.Tensor, torch.Tensor]]) -> Iterator[float]:
        """The reranker's score of each pair of token states, lazily."""
        for batch in batched(pairs, _PAIRS_PER_BATCH, strict=False):
            firsts, seconds = ([states.to(self.scorer.device) for states in side] for side in zip(*batch, strict=True))
            scores = self.scorer.model.match(firsts, seconds)
            if not scores.isfinite().all():
                raise ValueError("The reranker gave a score that is not finite: its weights are broken.")
            yield from scores.tolist()
