"""Finds the texts that are nearest by wording alone, in time that grows with their count and not with its square."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from .differences import numbers
from .ngrams import count_ngrams

_MAX_SHARERS = 300  # a term that more texts have finds no candidates
_QUERY_TERMS = 24
_CANDIDATES = 10
_COMPARED_CHARACTERS = 1000
_TERMS_PER_BATCH = 50_000
_ORDER_WEIGHT = 0.3
# A reworded question keeps its characters and breaks their pairs. Long texts all have much the same characters.
_MIN_BIGRAM_WEIGHT, _LONG_CHARACTERS = 0.2, 200


class Neighbours(NamedTuple):
    """Both are `[texts, count]`, nearest first. Where a text has fewer neighbours, the similarity is 0."""

    positions: np.ndarray
    similarities: np.ndarray


def nearest_by_wording(texts: Sequence[str], others: Sequence[str] | None = None, count: int = 1) -> Neighbours:
    """Each text's nearest in `others`, or else among the rest of `texts`. `count` is at most 10.

    The similarity is a weighted mean of their TF-IDF cosine and the share of characters that they have in one order.
    """
    everything, start = [*texts, *(others or [])], 0 if others is None else len(texts)
    vectors = _term_vectors(everything)
    openings = np.array([text[:_COMPARED_CHARACTERS] for text in everything], object)
    in_order = _alphabetical_neighbours(everything, len(texts), start)
    found = Neighbours(np.zeros((len(texts), count), int), np.zeros((len(texts), count)))
    for batch, sharing in _sharing_rare_terms(vectors, len(texts), start):
        candidates = np.sort(np.hstack([sharing, in_order[batch]]))
        rows = np.broadcast_to(batch[:, None], candidates.shape)
        is_usable = (candidates >= start) & (candidates != rows) & (np.diff(candidates, prepend=-1) > 0)
        scores = np.zeros(candidates.shape)
        if is_usable.any():
            firsts, seconds = rows[is_usable], candidates[is_usable]
            in_common = cpdist(openings[firsts], openings[seconds], scorer=Indel.normalized_similarity)
            cosines = (vectors[firsts] * vectors[seconds]).sum(1)
            scores[is_usable] = (1 - _ORDER_WEIGHT) * cosines + _ORDER_WEIGHT * in_common
        best = np.argsort(-scores, kind="stable")[:, :count]
        found.positions[batch] = np.take_along_axis(candidates, best, 1) - start
        found.similarities[batch] = np.take_along_axis(scores, best, 1).clip(0, 1)
    return found


def _term_vectors(texts: list[str]) -> sparse.csr_array:
    """Unit vectors of the TF-IDF of characters and bigrams."""
    characters, bigrams = (count_ngrams(texts, size) for size in (1, 2))
    weights = (characters.sum(1) / _LONG_CHARACTERS).clip(_MIN_BIGRAM_WEIGHT, 1)
    terms = TfidfTransformer(norm=None, sublinear_tf=True).fit_transform(sparse.hstack([characters, bigrams], "csr"))
    terms.data *= np.where(terms.indices < characters.shape[1], 1, np.repeat(weights, np.diff(terms.indptr)))
    return sparse.csr_array(normalize(terms))


def _sharing_rare_terms(vectors: sparse.csr_array, count: int, start: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of the first `count` rows, with the rows from `start` on that share most of their rare terms, or -1."""
    sharers = np.bincount(vectors[start:].indices, minlength=vectors.shape[1])
    rare = vectors[:, (sharers > (start == 0)) & (sharers <= _MAX_SHARERS)]
    postings = rare[start:].T.tocsr()
    for batch in np.split(np.arange(count), np.flatnonzero(np.diff(vectors.indptr[:count] // _TERMS_PER_BATCH)) + 1):
        terms, weights = _greatest(rare[batch], _QUERY_TERMS)
        ends = np.arange(len(batch) + 1) * _QUERY_TERMS
        queries = sparse.csr_array((weights.ravel(), terms.clip(0).ravel(), ends), (len(batch), rare.shape[1]))
        queries.eliminate_zeros()
        candidates, _ = _greatest(queries @ postings, _CANDIDATES + 1)
        yield batch, np.where(candidates < 0, -1, candidates + start)


def _greatest(matrix: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's `count` greatest entries, filled up with -1 and 0."""
    columns, values = np.full((matrix.shape[0], count), -1), np.zeros((matrix.shape[0], count), matrix.dtype)
    for row, (start, end) in enumerate(pairwise(matrix.indptr.tolist())):
        found, own = matrix.indices[start:end], matrix.data[start:end]
        kept = own.argpartition(-count)[-count:] if len(own) > count else slice(None)
        columns[row, : len(own)], values[row, : len(own)] = found[kept], own[kept]
    return columns, values


def _alphabetical_neighbours(texts: list[str], count: int, start: int) -> np.ndarray:
    """For the first `count` texts, those from `start` on that sort next to them.

    Rows from one template have no rare term, but they begin alike, end alike or have the same numbers.
    """
    found = []
    for keys in (texts, [text[::-1] for text in texts], [" ".join([*numbers(text), text]) for text in texts]):
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
        places, bank = order.argsort()[:count], np.flatnonzero(order >= start)
        sides = np.searchsorted(bank, places, "left") - 1, np.searchsorted(bank, places, "right")
        found += [order[bank[side.clip(0, len(bank) - 1)]] for side in sides]
    return np.stack(found, 1)
