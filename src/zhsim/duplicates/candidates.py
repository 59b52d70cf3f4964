"""Finds the pairs of documents that are worth aligning, from the runs of characters that their sentences share."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..wording.ngrams import count_ngrams
from .documents import SplitDocument

_RUN = 3
_MAX_SHARERS = 32  # only a run's first so many sentences are found by it, which keeps the time linear
_SENTENCES_PER_BATCH = 4096
_MIN_RUNS, _MIN_SHARE = 4, 0.2
_LONE_RUNS, _LONE_SHARE = 8, 0.5  # for a pair of sentences whose neighbours share nothing
_STEPS = [(1, 1), (1, 2), (2, 1), (2, 2)]
_REACH = 2

_MIN_SHARED, _ENOUGH_SHARED, _ENOUGH_SHARE = 30, 60, 0.2


class Candidate(NamedTuple):
    documents: tuple[SplitDocument, SplitDocument]
    regions: tuple[list[int], list[int]]  # the sentences in and around what they share
    doubtful: tuple[set[int], set[int]]  # those that stand in a row and each share a little, as reworded ones do


def needed_letters(first: SplitDocument, second: SplitDocument) -> float:
    """How much two documents must share for it to be more than a stock phrase or a short quotation."""
    size = min(first.size, second.size)
    return min(max(_MIN_SHARED, _ENOUGH_SHARE * size), _ENOUGH_SHARED, 0.8 * max(first.size, second.size))


def find_candidates(documents: Sequence[SplitDocument], sources: Sequence[SplitDocument] | None) -> Iterator[Candidate]:
    """Pairs of a document with a source, or else with a later document."""
    ids: dict[str, int] = {}
    bank = documents if sources is None else sources
    numbered = {
        document: np.array([ids.setdefault(sentence.letters, len(ids)) for sentence in document.sentences], int)
        for document in (*bank, *documents)
    }
    if not ids:
        return
    runs = count_ngrams(list(ids), _RUN).sign()
    sizes = np.diff(runs.indptr)
    queries, found = (np.unique(np.concatenate([numbered[d] for d in side])) for side in (documents, bank))
    shared = _shared_runs(runs, queries, found)
    if sources is None:
        shared = shared.maximum(shared.T).tocsr()

    # A sentence that a document repeats stands for its first place, or repeats would multiply.
    firsts = [np.unique(numbered[source], return_index=True) for source in bank]
    held, places = (np.concatenate(side) for side in zip(*firsts, strict=True))
    owners = np.repeat(np.arange(len(bank)), [len(own) for own, _ in firsts])
    holders = sparse.csr_array((np.ones(len(held), np.float32), (held, np.arange(len(held)))), (len(ids), len(held)))
    for number, document in enumerate(documents):
        own, own_places = np.unique(numbered[document], return_index=True)
        links = (shared[own] @ holders).tocoo()
        order = np.argsort(owners[links.col], kind="stable")
        for start, end in pairwise(np.flatnonzero(np.diff(owners[links.col[order]], prepend=-1, append=-1))):
            rows, columns, counts = (part[order[start:end]] for part in (links.row, links.col, links.data))
            source = bank[owners[columns[0]]]
            needed = needed_letters(document, source) / 3  # a changed character breaks three runs
            if counts.sum() < needed or source.path == document.path or (not sources and owners[columns[0]] < number):
                continue
            is_close = counts >= _LONE_SHARE * np.minimum(sizes[own[rows]], sizes[held[columns]])
            at = own_places[rows], places[columns]
            is_in_row = _has_neighbour(*at)
            is_seed, is_doubtful = is_in_row | (is_close & (counts >= _LONE_RUNS)), is_in_row & ~is_close
            if _total(counts, at, is_seed) >= needed:
                own_region = _around(numbered[document], own[rows[is_seed]])
                regions = own_region, _around(numbered[source], held[columns[is_seed]])
                is_doubtful &= _total(counts, at, is_in_row) >= needed
                doubtful = set(at[0][is_doubtful].tolist()), set(at[1][is_doubtful].tolist())
                yield Candidate((document, source), regions, doubtful)


def _total(counts: np.ndarray, places: tuple[np.ndarray, np.ndarray], is_counted: np.ndarray) -> float:
    """A sentence counts once, or a phrase that both documents repeat would add up."""
    order = np.flatnonzero(is_counted)[np.argsort(-counts[is_counted])]
    return min(counts[order[np.unique(side[order], return_index=True)[1]]].sum() for side in places)


def _shared_runs(runs: sparse.csr_array, queries: np.ndarray, bank: np.ndarray) -> sparse.csr_array:
    """`[sentences, sentences]`: how many runs a query shares with a sentence of the bank, where that is a fair part."""
    sizes, postings = np.diff(runs.indptr), runs[bank].T.tocsr()
    ranks = np.arange(postings.nnz) - np.repeat(postings.indptr[:-1], np.diff(postings.indptr))
    postings.data[ranks >= _MAX_SHARERS] = 0
    postings.eliminate_zeros()
    equal = np.intersect1d(queries[sizes[queries] > 0], bank)
    parts = [(sizes[equal].astype(np.float32), equal, equal)]
    for start in range(0, len(queries), _SENTENCES_PER_BATCH):
        batch = queries[start : start + _SENTENCES_PER_BATCH]
        found = (runs[batch] @ postings).tocoo()
        is_enough = found.data >= _MIN_RUNS - 1  # it has not counted every common run
        firsts, seconds = batch[found.row[is_enough]], bank[found.col[is_enough]]
        least = np.maximum(_MIN_RUNS, _MIN_SHARE * np.minimum(sizes[firsts], sizes[seconds]))
        is_close = (2 * found.data[is_enough] >= least) & (firsts != seconds)
        firsts, seconds, least = firsts[is_close], seconds[is_close], least[is_close]
        counts = (runs[firsts] * runs[seconds]).sum(1)
        parts.append((counts[counts >= least], firsts[counts >= least], seconds[counts >= least]))
    counts, firsts, seconds = map(np.concatenate, zip(*parts, strict=True))
    return sparse.csr_array((counts, (firsts, seconds)), (len(sizes), len(sizes)))


def _has_neighbour(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whether each pair of sentences lies next to another, as those of a copied passage do."""
    width = columns.max() + 3
    cells, steps = rows * width + columns, np.array([down * width + across for down, across in _STEPS])
    return np.isin(cells[:, None] + np.concatenate([steps, -steps]), cells).any(1)


def _around(sentences: np.ndarray, seeds: np.ndarray) -> list[int]:
    places = np.flatnonzero(np.isin(sentences, seeds))[:, None] + np.arange(-_REACH, _REACH + 1)
    return np.unique(places.clip(0, len(sentences) - 1)).tolist()
