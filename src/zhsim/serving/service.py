"""What the API and the page both call."""

import os
from concurrent.futures import Future

from ..loading import ModelSource, as_pipeline
from ..retrieval.indexing import Index
from .batcher import Batcher


class Service:
    """Each method returns the future of a list."""

    def __init__(self, model: ModelSource, index: str | os.PathLike | Index | None, max_queue: int) -> None:
        self.index = Index(index) if isinstance(index, str | os.PathLike) else index
        if model is None and self.index is not None:
            # Documents are for HierBert, whatever confirms the questions.
            self.pipe, self._explainer = self.index.matcher.judge, self.index.matcher.embedder
        else:
            self.pipe = self._explainer = as_pipeline(model)
        self.pipe.model.check_can_score()
        self._batcher = Batcher(max_queue)

    def score(self, text: str, others: list[str], truncation: bool) -> Future:
        return self._batcher.submit(self.pipe, [(text, other) for other in others], truncation=truncation)

    def explain(self, text: str, text_pair: str) -> Future:
        return self._batcher.submit(self._explainer, [(text, text_pair)], explain=True)

    def search(self, query: str, top_k: int, threshold: float | None) -> Future:
        assert self.index is not None
        return self._batcher.submit(self.index.search_many, [query], top_k=top_k, threshold=threshold)
