"""The metrics that the benchmarks share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.metrics import roc_auc_score

from data import LabelledPairs
from zhsim.pipelines.threshold import best_threshold


def accuracy_and_auc(
    dev: LabelledPairs, dev_scores: Sequence[float], test: LabelledPairs, scores: Sequence[float]
) -> str:
    """Table cells: test accuracy at the threshold that is best on dev, test AUC, and dev AUC."""
    threshold = best_threshold(dev_scores, dev.is_similar)
    accuracy = np.mean((np.array(scores) >= threshold) == test.is_similar)
    auc, dev_auc = roc_auc_score(test.is_similar, scores), roc_auc_score(dev.is_similar, dev_scores)
    return f"{accuracy:.2%} | {auc:.3f} | {dev_auc:.3f}"


def pipeline_scores(pipe: Callable, labelled: LabelledPairs) -> np.ndarray:
    return np.array([result["score"] for result in pipe(labelled.pairs)])


def dot_products(vectors: Any, labelled: LabelledPairs) -> np.ndarray:
    """Of each pair, from a dense or sparse matrix with a row for each of `labelled.texts`."""
    row_of = {text: row for row, text in enumerate(labelled.texts)}
    firsts, seconds = (vectors[[row_of[text] for text in side]] for side in zip(*labelled.pairs, strict=True))
    return np.asarray((firsts.multiply(seconds) if issparse(vectors) else firsts * seconds).sum(1)).ravel().clip(0, 1)


def bm25_scores(queries: list[str], bank: list[str], grams: tuple[int, ...] = (1, 2)) -> np.ndarray:
    """`[queries, bank]`, on runs of so many characters."""
    import bm25s

    def terms(text: str) -> list[str]:
        return [text[i : i + n].lower() for n in grams for i in range(len(text) - n + 1)]

    retriever = bm25s.BM25()
    retriever.index(list(map(terms, bank)), show_progress=False)
    return np.stack([retriever.get_scores(terms(query)) for query in queries])
