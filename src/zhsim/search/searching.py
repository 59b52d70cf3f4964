"""From queries to hits: the nearest entries, a confidence for each, and then the threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, TypedDict

import numpy as np
import torch

from ..configuration.configuration_base import check_threshold
from . import confidence
from .contradictions import contradicts
from .entries import Entries
from .matcher import Matcher
from .phrases import Phrase
from .signals import Candidates, Signals, passage_share
from .storage import Snapshot
from .vectors import Vectors

CANDIDATES = confidence.RIVALS

_CHECKED = 3  # how many of the best entries have their words compared with the query's
_SAME_WORDING, _MAX_GUESS, _CONTRADICTED = 0.99, 0.98, 0.1


class Hit(TypedDict):
    row: int  # the entry's first: from 1, in the order in which rows were added
    text: str  # the entry's standard question
    matched: str  # its wording that was nearest
    score: float  # the confidence that it answers the query
    relevance: float  # what the hits are sorted by, which is the score
    fields: dict[str, Any]  # the row's other columns


@dataclass(frozen=True)
class Lookup:
    """A query, with its candidates and what the reranker made of the first of them."""

    key: int
    phrase: Phrase
    candidates: Candidates
    reranked: np.ndarray | None


@dataclass(frozen=True)
class Ranked:
    entry: int
    wording: int
    score: float


class Searcher:
    """Searches an index as it was at one moment."""

    def __init__(self, snapshot: Snapshot, matcher: Matcher) -> None:
        self.snapshot, self.matcher, self.entries = snapshot, matcher, Entries(snapshot.shards)
        self.canonical = lru_cache(4096)(partial(_read_canonical, self.entries, matcher))

    @cached_property
    def signals(self) -> Signals:
        return Signals(self.entries, self.snapshot.settings["centre"])

    @property
    def threshold(self) -> float:
        return self.snapshot.settings.get("threshold", confidence.THRESHOLD)

    @property
    def reranker_weight(self) -> float:
        if self.matcher.reranker is None:
            return 0
        checked = self.snapshot.settings.get("reranker_weight", self.matcher.reranker.model.config.reranker_weight)
        return confidence.UNCHECKED_RERANKER_WEIGHT if checked is None else checked

    def search(
        self, queries: Sequence[str], top_k: int, threshold: float | None, candidates: int, exact: bool
    ) -> list[list[Hit]]:
        if min(top_k, candidates) < 1:
            raise ValueError("top_k and candidates must be at least 1.")
        check_threshold(threshold)
        least, weight = self.threshold if threshold is None else threshold, self.reranker_weight
        found = self.look_up(queries, top_k, candidates if weight else 0, exact)
        return [[self.hit(one) for one in self.rank(own, weight, top_k) if one.score >= least] for own in found]

    def look_up(
        self, queries: Sequence[str], count: int = 1, reranked: int = 0, exact: bool = False
    ) -> Iterator[Lookup | None]:
        """With at least `count` candidates each, where the index has so many. None if it is empty."""
        normalized = [text for (text,) in self.matcher.embedder.read_texts(queries)]
        if not len(self.entries):
            yield from (None for _ in normalized)
            return
        signals, typed = self.signals, list(map(Phrase.of, normalized))
        phrases = [own if (text := signals.respell(own.text)) == own.text else Phrase.of(text) for own in typed]
        options = {"prompt_name": "query"} if signals.is_of_passages else {}
        keyed = iter(zip((own.key for own in typed), phrases, strict=True))
        for part in self.matcher.encode([own.text for own in phrases], None, Vectors.meanings, reranked > 0, **options):
            keys, batch = zip(*(next(keyed) for _ in part.texts), strict=True)
            found = list(signals.candidates(batch, part.vectors, max(count + _CHECKED, reranked, CANDIDATES), exact))
            scores = [None] * len(found) if part.states is None else self._rerank(part.states, found, reranked)
            yield from map(Lookup, keys, batch, found, scores, strict=True)

    def rank(self, query: Lookup | None, reranker_weight: float, count: int = 1) -> list[Ranked]:
        """The best entries, whatever their confidence."""
        if query is None:
            return []
        found, penalties = query.candidates, np.zeros(len(query.candidates.entries))
        if query.reranked is not None:
            read = confidence.reranker_penalties(query.reranked, reranker_weight)
            penalties[:], penalties[: len(read)] = read.max(), read
        passage = float(passage_share(len(query.phrase.text)))
        scores = _MAX_GUESS * confidence.confidences(found, self.entries.is_faq, passage, penalties)
        order = np.argsort(-scores, kind="stable")[: count + _CHECKED]
        ranked = [Ranked(int(found.entries[n]), int(found.wordings[n]), float(scores[n])) for n in order]
        # The nearest wording may belong to an entry whose other wordings are far.
        nearest = int(found.signals[:, :2].sum(1).argmax())
        checked = {one.entry: self._checked(query, one) for one in ranked[:_CHECKED]}
        if found.entries[nearest] not in checked:
            one = Ranked(int(found.entries[nearest]), int(found.wordings[nearest]), float(scores[nearest]))
            checked[one.entry] = self._checked(query, one)
        equal = np.flatnonzero(self.entries.keys == query.key)[:count].tolist()
        checked |= {(entry := int(self.entries.entry_of[wording])): Ranked(entry, wording, 1.0) for wording in equal}
        by_entry = {one.entry: one for one in ranked} | checked
        return sorted(by_entry.values(), key=lambda one: (-one.score, one.entry))[:count]

    def hit(self, one: Ranked) -> Hit:
        entries = self.entries
        return Hit(
            row=entries.row(one.entry),
            text=entries.question(one.entry),
            matched=entries.wording(one.wording),
            score=one.score,
            relevance=one.score,
            fields=entries.fields(one.entry),
        )

    def _checked(self, query: Lookup, one: Ranked) -> Ranked:
        wording = self.canonical(one.wording)
        if wording == query.phrase.canonical:
            return replace(one, score=_SAME_WORDING)
        others = map(self.canonical, self.entries.wordings(one.entry))
        if one.score > _CONTRADICTED and contradicts(query.phrase.canonical, wording, others):
            return replace(one, score=_CONTRADICTED * one.score)
        return one

    def _rerank(self, states: list[torch.Tensor], found: list[Candidates], count: int) -> list[np.ndarray]:
        pairs = (
            (query, shard.states(position))
            for query, own in zip(states, found, strict=True)
            for shard, position in map(self.entries.locate, own.wordings[:count])
        )
        scores = self.matcher.rerank(pairs)
        return [np.fromiter(scores, float, len(own.wordings[:count])) for own in found]


def _read_canonical(entries: Entries, matcher: Matcher, wording: int) -> str:
    """No method, as a cycle would keep a replaced index's files mapped."""
    return Phrase.of(matcher.embedder.tokenizer.normalize(entries.wording(wording))).canonical
