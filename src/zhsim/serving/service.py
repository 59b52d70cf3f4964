"""What the API and the page both call."""

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..comparison.comparing import ComparisonJob
from ..duplicates.deduplication import dedup
from ..io.documents.blocks import Document
from ..io.tables.grid import ReadOptions
from ..modeling.normalization import text_length
from ..modeling.tokenization_zhsim import TextError
from ..pipelines.text_similarity import TextSimilarityPipeline
from ..runtime.loading import ModelSource, as_pipeline, is_hierbert
from ..search.indexing import Index, IndexSource, as_index
from ..search.model_records import OtherModelError
from ..search.searching import Hit
from .batcher import Batcher

logger = logging.getLogger(__name__)

_LONG_REQUEST_CHARACTERS = 2000
_LONG_BATCH_TOKENS = 512  # a short request overlaps one such batch at most
_QUESTION_CHARACTERS = (24, 72)  # over these lengths, a question turns into a chunk


class Unavailable(ValueError):
    """The index or a model cannot be used, through no fault of the request."""


class Embedding(NamedTuple):
    vector: np.ndarray
    tokens: int


class Service:
    """Each method that gives a future gives that of a list. Long requests have a thread of their own."""

    def __init__(self, model: ModelSource, index: IndexSource | None, reranker: ModelSource, max_queue: int) -> None:
        self.index = None if index is None else as_index(index)
        named = [as_pipeline(source) for source in (model, reranker) if source is not None]
        if reranker is not None and [is_hierbert(pipe.model) for pipe in named] not in ([False], [True, False]):
            raise ValueError("`reranker` must be a trained ERAMM, and `model` beside it a HierBert.")
        of_index = [] if self.index is None else self.index.matcher.pipes
        self._pipes = [*of_index, *named] or [as_pipeline(None)]
        self.scorer = self._pipes[-1]
        self.scorer.model.check_can_score()
        self.is_only_reranker = reranker is None and not any(is_hierbert(pipe.model) for pipe in self._pipes)
        if not self.is_only_reranker:
            self.embedder.model.check_can_score()
        self.max_queue, self._short = max_queue, Batcher(max_queue)
        self._long = Batcher(max_queue, yields_to=self._short)

    @cached_property
    def embedder(self) -> TextSimilarityPipeline:
        """A server that was given an ERAMM alone loads the default model when it is first needed."""
        try:
            return next((pipe for pipe in reversed(self._pipes) if is_hierbert(pipe.model)), None) or as_pipeline(None)
        except OSError as error:
            logger.error("Error: %s", error)
            raise Unavailable("This needs the default model, which cannot be loaded. The log has the cause.") from error

    @property
    def main_pipe(self) -> TextSimilarityPipeline:
        """The embedder, unless that would load the default model for a server that was given an ERAMM alone."""
        return self.scorer if self.is_only_reranker else self.embedder

    def score(self, text: str, others: list[str], truncation: bool) -> Future:
        return self._submit(self._score, [(text, other) for other in others], [text, *others], truncation=truncation)

    def rerank(self, query: str, texts: list[str], truncation: bool) -> Future:
        """Each text's relevance from 0 to 1, or None for a blank one."""
        return self._submit(self._rerank, [(query, texts)], [query, *texts], truncation=truncation)

    def embed(self, texts: list[str], truncation: bool, prompt_name: str | None = None) -> Future:
        return self._submit(self._embed, texts, texts, truncation=truncation, prompt_name=prompt_name)

    def compare(self, documents: Sequence[Document], names: Sequence[str]) -> Future:
        job = ComparisonJob(documents, names, self.main_pipe)
        return self._long.submit(lambda _: [job.comparison], [job])

    def dedup(self, table: Path, output: Path, reading: ReadOptions) -> Future:
        return self._long.submit(lambda _: [dedup(table, output, self.embedder, **reading)], [table])

    def search(self, query: str, top_k: int, threshold: float | None) -> Future:
        batcher = self._long if len(query) > _LONG_REQUEST_CHARACTERS else self._short
        return batcher.submit(self._search, [query], top_k=top_k, threshold=threshold)

    def _submit(self, work: Callable[..., list], items: Sequence, texts: Iterable[str], **options: object) -> Future:
        if sum(map(len, texts)) <= _LONG_REQUEST_CHARACTERS:
            return self._short.submit(work, items, **options)
        is_on_cpu = self.scorer.device.type == "cpu"
        return self._long.submit(
            work, items, **options, **{"max_batch_tokens": _LONG_BATCH_TOKENS} if is_on_cpu else {}
        )

    def _score(self, pairs: list[tuple[str, str]], **options: object) -> list[float]:
        return [result["score"] for result in self.scorer(pairs, **options)]

    def _embed(self, texts: list[str], **options: object) -> list[Embedding]:
        tokenizer = self.embedder.tokenizer
        segmented = tokenizer.segment([text for (text,) in self.embedder.read_texts(texts, **options)])
        vectors = self.embedder.embed(texts, **options).float().numpy()
        return [Embedding(vector, sum(map(len, own))) for vector, own in zip(vectors, segmented, strict=True)]

    def _rerank(self, requests: list[tuple[str, list[str]]], **options: object) -> list[list[float | None]]:
        tokenizer, results = self.scorer.tokenizer, []
        for query, texts in requests:
            tokenizer.read([query], 0, truncation=True)  # a blank query is an error even with only blank texts
            asked, *lengths = (text_length(tokenizer.normalize(text)) for text in (query, *texts))
            # An ERAMM that learnt from pairs of questions cannot tell whether a chunk answers one.
            has_chunks = max(lengths) > _QUESTION_CHARACTERS[1] and tokenizer.long_text == "all"
            pipe = self.embedder if has_chunks else self.scorer
            found = pipe(
                [(query, text if length else query) for text, length in zip(texts, lengths, strict=True)], **options
            )
            scores = (_on_one_scale(one["score"], asked, n, pipe) for one, n in zip(found, lengths, strict=True))
            results.append([score if length else None for score, length in zip(scores, lengths, strict=True)])
        return results

    def _search(self, queries: list[str], top_k: int, threshold: float | None) -> list[list[Hit]]:
        assert self.index is not None
        try:
            try:
                return self.index.search_many(queries, top_k, threshold=threshold)
            except OtherModelError:
                logger.info("%s was replaced by an index with other models. Loading them.", self.index.folder)
                self.index = Index(self.index.folder)
                return self.index.search_many(queries, top_k, threshold=threshold)
        except TextError:
            raise
        except (OSError, ValueError) as error:
            logger.error("Error: %s", error)  # it has the server's own paths, which a client is not told
            raise Unavailable(
                "The index is missing or damaged, or its model cannot be loaded. The server's log has the cause."
            ) from error


def _on_one_scale(score: float, query_length: int, length: int, pipe: TextSimilarityPipeline) -> float:
    """A chunk that answers a question scores less than an unrelated heading. Bring its threshold up to a question's."""
    config = pipe.model.config
    thresholds = config.threshold_for(0), config.threshold_for(min(query_length, length), 2**62)
    own = float(np.interp(max(query_length, length), _QUESTION_CHARACTERS, thresholds))
    return score if own == thresholds[0] else float(np.interp(score, (0, own, 1), (0, thresholds[0], 1)))
