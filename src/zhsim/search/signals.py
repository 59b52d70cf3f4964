"""What a bank says of a query, entry by entry: by meaning, by wording, and by how its own entries lie."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from .entries import Entries
from .phrases import KIND_WEIGHTS, Phrase, as_keys, question_word_keys
from .respelling import Respeller, characters_by_sound
from .vectors import Vectors

# "outlier" is how much nearer the nearest wording is than the centroid, in a large entry that covers many things.
SIGNALS = ("meaning", "terms", "centroid_meaning", "centroid_terms", "mean", "outlier", "crowding", "passage")

_SATURATION = 1.2  # BM25's k1
_MEANING_SHARE = 0.4  # in choosing candidates
_PASSAGE_CHARACTERS = (40, 150)
# A passage's other terms hardly count against it: past this many times the query's norm, and by this power.
_PASSAGE_NORMS, _PASSAGE_POWER = 1.5, 0.8
_NEIGHBOURS, _MAX_COMPARED_ENTRIES = 10, 4096
_QUESTION_WORD_WEIGHTS = ((20, 200), (0.45, 1))  # by the count of entries: few cannot show that 可以 is common
_FEW_WORDINGS = 5
_LARGE_BANK = 1000  # wordings: the weights were fitted on no larger one
_GRAPH_CANDIDATES = 200
_CELLS_PER_BATCH = 2**24


@dataclass(frozen=True)
class Candidates:
    """The entries nearest to one query, nearest first."""

    entries: np.ndarray
    wordings: np.ndarray  # each one's nearest
    signals: np.ndarray  # [entries, SIGNALS]
    # Of the query and the whole bank: their cosine, the shares of its units and pairs that are known, the log size.
    familiarity: np.ndarray


def passage_share(characters: np.ndarray | int) -> np.ndarray:
    """From 0 for a question to 1 for a passage."""
    return np.asarray(np.interp(characters, _PASSAGE_CHARACTERS, (0, 1)))


class Signals:
    """All of it follows from the live rows alone, so that an updated index answers as a new one does."""

    def __init__(self, entries: Entries, centre: Sequence[float]) -> None:
        self.entries, self._centre = entries, torch.tensor(centre)
        shards, self._sizes = [live.shard for live in entries.shards], np.diff(entries.starts)
        stored = np.concatenate([shard.lists("dense")[0] for shard in shards]).reshape(-1, len(centre))
        self.meanings = self._centred(stored[entries.places])
        self._passages = passage_share(entries.column("length")).astype(np.float32)
        self.is_of_passages = bool(self._passages.mean() > 0.5)
        count = len(entries.places)
        self._members = sparse.csr_array((np.ones(count, np.float32), np.arange(count), entries.starts))

        keys, counts = ([shard.lists(name) for shard in shards] for name in ("terms", "counts"))
        ends = np.concatenate([[0], *(np.diff(own) for _, own in keys)]).cumsum()
        self._vocabulary, columns = np.unique(np.concatenate([own for own, _ in keys]), return_inverse=True)
        values = _saturated(np.concatenate([own for own, _ in counts]))
        terms = sparse.csr_array((values, columns, ends), (len(ends) - 1, len(self._vocabulary)))[entries.places]
        self._entry_counts = np.bincount((self._members @ terms).indices, minlength=len(self._vocabulary))
        terms.data *= self._idf(self._vocabulary, self._entry_counts)[terms.indices]
        self._norms = _row_norms(terms)
        terms.data /= np.repeat(self._norms, np.diff(terms.indptr))
        self.terms, self._postings = terms, terms.T.tocsr()

        self._subject = functional.normalize(self.meanings.mean(0), dim=0).numpy()
        self._term_norms = _row_norms(self._members @ terms)
        self._meaning_norms = np.linalg.norm(self._members @ self.meanings.numpy(), axis=1).clip(1e-6)
        self._compared = np.unique(np.linspace(0, len(entries) - 1, _MAX_COMPARED_ENTRIES).astype(int))
        self._compared_centroids = self._centroids(self._compared)
        self._crowding = np.full(len(entries), np.nan, np.float32)

    def respell(self, text: str) -> str:
        return Respeller(self._characters_by_sound, self._count_entries)(text)

    @cached_property
    def _characters_by_sound(self) -> dict[str, list[str]]:
        return characters_by_sound(set("".join(self.entries.column("characters"))))

    def candidates(self, phrases: Sequence[Phrase], vectors: Vectors, count: int, exact: bool) -> Iterator[Candidates]:
        uses_graphs = not exact and any(live.shard.has_graph for live in self.entries.shards)
        step = max(1, _CELLS_PER_BATCH // len(self.meanings))
        for start in range(0, len(phrases), step):
            queries = self._centred(vectors.dense[start : start + step].copy())
            cosines = None if uses_graphs else (queries @ self.meanings.T).numpy()
            for row, phrase in enumerate(phrases[start : start + step]):
                terms, known = self._term_cosines(phrase)
                if cosines is None:
                    meanings = self._through_graphs(vectors[start + row : start + row + 1], queries[row], terms, count)
                found = self._nearest(meanings if cosines is None else cosines[row], terms, count)
                subject = queries[row].numpy() @ self._subject
                yield Candidates(*found, np.array([subject, *known, np.log(min(len(self.meanings), _LARGE_BANK))]))

    def _nearest(
        self, meanings: np.ndarray, terms: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        starts, both = self.entries.starts, _MEANING_SHARE * meanings + (1 - _MEANING_SHARE) * terms
        meaning_sums, term_sums = self._members @ meanings, self._members @ terms
        centroid_meanings, centroid_terms = meaning_sums / self._meaning_norms, term_sums / self._term_norms
        best = np.maximum.reduceat(both, starts[:-1]) if len(both) > len(self._sizes) else both
        centroids = _MEANING_SHARE * centroid_meanings + (1 - _MEANING_SHARE) * centroid_terms
        found = _top(best + centroids, count)
        wordings = np.array([starts[entry] + both[starts[entry] : starts[entry + 1]].argmax() for entry in found])
        means = (_MEANING_SHARE * meaning_sums[found] + (1 - _MEANING_SHARE) * term_sums[found]) / self._sizes[found]
        signals = [meanings[wordings], terms[wordings], centroid_meanings[found], centroid_terms[found], means]
        breadth = np.log(self._sizes[found] / _FEW_WORDINGS).clip(0, 1)
        signals += [breadth * (best[found] - centroids[found]), self._crowding_of(found), self._passages[wordings]]
        return found, wordings, np.array(signals).T

    def _term_cosines(self, phrase: Phrase) -> tuple[np.ndarray, list[float]]:
        """With each wording. Terms that the bank lacks stay in the query's norm, so that a stranger scores low."""
        keys = as_keys(phrase.terms)
        weights = _saturated(np.fromiter(phrase.terms.values(), int)) * self._idf(keys, self._count_entries(keys))
        rows, is_known = self._look_up(keys)
        norm = max(float(np.linalg.norm(weights)), 1e-6)
        cosines = (weights[is_known] / norm) @ self._postings[rows[is_known]]
        if self._passages.any():
            cosines *= (self._norms / (_PASSAGE_NORMS * norm)).clip(1) ** (_PASSAGE_POWER * self._passages)
        known, counts = (np.bincount(keys & 3, own, 2)[:2] for own in (is_known, None))
        return cosines.clip(max=1), (known / counts.clip(1)).tolist()

    def _through_graphs(self, query: Vectors, centred: torch.Tensor, terms: np.ndarray, count: int) -> np.ndarray:
        """The cosines of the wordings of entries that a graph or the terms put near, and -1 for the rest."""
        asked, offset, places = max(count, _GRAPH_CANDIDATES), 0, []
        for live in self.entries.shards:
            places.append(offset + live.shard.nearest(query, asked, live.is_live)[1][0])
            offset += len(live.shard)
        near = np.r_[np.flatnonzero(np.isin(self.entries.places, np.concatenate(places))), _top(terms, asked)]
        wordings = self._members[np.unique(self.entries.entry_of[near])].indices
        cosines = np.full(len(terms), -1, np.float32)
        cosines[wordings] = (self.meanings[wordings] @ centred).numpy()
        return cosines

    def _crowding_of(self, entries: np.ndarray) -> np.ndarray:
        """The mean cosine with the nearest other entries. A vague entry is near to many, and to most queries."""
        if len(new := entries[np.isnan(self._crowding[entries])]):
            cosines = self._centroids(new) @ self._compared_centroids.T
            cosines[torch.from_numpy(new[:, None] == self._compared)] = 0
            count = max(1, min(_NEIGHBOURS * len(self._compared) // len(self._sizes), len(self._compared)))
            self._crowding[new] = cosines.topk(count).values.mean(1).numpy()
        return self._crowding[entries]

    def _centroids(self, entries: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(self._members[entries] @ self.meanings.numpy() / self._meaning_norms[entries, None])

    def _centred(self, rows: np.ndarray) -> torch.Tensor:
        """Without what all questions share, which is most of an embedding in some backbones."""
        centred = torch.from_numpy(rows).sub_(self._centre)
        return functional.normalize(centred, out=centred)

    def _look_up(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = self._vocabulary.searchsorted(keys)
        is_known = rows < len(self._vocabulary)
        is_known[is_known] = self._vocabulary[rows[is_known]] == keys[is_known]
        return rows, is_known

    def _count_entries(self, keys: np.ndarray) -> np.ndarray:
        (rows, is_known), counts = self._look_up(keys), np.zeros(len(keys), int)
        counts[is_known] = self._entry_counts[rows[is_known]]
        return counts

    def _idf(self, keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
        weights, common = KIND_WEIGHTS[keys & 3], question_word_keys()
        is_common = common[common.searchsorted(keys) % len(common)] == keys
        weights[is_common] *= np.interp(len(self._sizes), *_QUESTION_WORD_WEIGHTS)
        return weights * (1 + np.log((len(self._sizes) + 1) / (counts + 1), dtype=np.float32))


def _saturated(counts: np.ndarray) -> np.ndarray:
    return (_SATURATION + 1) / (1 + _SATURATION / counts.astype(np.float32))


def _row_norms(matrix: sparse.csr_array) -> np.ndarray:
    return np.sqrt(matrix.power(2).sum(1)).clip(1e-6)


def _top(scores: np.ndarray, count: int) -> np.ndarray:
    """Best first, and of equals the earlier."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    found = np.flatnonzero(scores >= least)
    return found[np.argsort(-scores[found], kind="stable")[:count]]
