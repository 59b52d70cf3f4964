"""What the API and the page both call."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future

from ..comparison.comparing import ComparisonJob
from ..io.documents.blocks import Document
from ..modeling.tokenization_zhsim import TextError
from ..runtime.loading import ModelSource, as_pipeline
from ..search.indexing import Index, IndexSource, as_index
from ..search.model_records import OtherModelError
from ..search.searching import Hit
from .batcher import Batcher

logger = logging.getLogger(__name__)


class IndexUnavailable(ValueError):
    """The index cannot be searched, through no fault of the request."""


class Service:
    """Each method returns the future of a list."""

    def __init__(self, model: ModelSource, index: IndexSource | None, max_queue: int) -> None:
        self.index = None if index is None else as_index(index)
        if model is None and self.index is not None:
            # Documents are for HierBert, whatever confirms the questions.
            self.pipe, self._explainer = self.index.matcher.scorer, self.index.matcher.embedder
        else:
            self.pipe = self._explainer = as_pipeline(model)
        self.pipe.model.check_can_score()
        self._batcher = Batcher(max_queue)

    def score(self, text: str, others: list[str], truncation: bool) -> Future:
        return self._batcher.submit(self.pipe, [(text, other) for other in others], truncation=truncation)

    def compare(self, documents: Sequence[Document], names: Sequence[str]) -> Future:
        job = ComparisonJob(documents, names, self._explainer)
        return self._batcher.submit(lambda _: [job.comparison], [job])

    def search(self, query: str, top_k: int, threshold: float | None) -> Future:
        return self._batcher.submit(self._search, [query], top_k=top_k, threshold=threshold)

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
            raise IndexUnavailable(
                "The index is missing or damaged, or its model cannot be loaded. The server's log has the cause."
            ) from error
