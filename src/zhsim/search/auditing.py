"""Shows an FAQ's owner what to mend in it, and what it lacks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TypedDict, Unpack

import numpy as np
import torch

from ..io.tables.grid import ReadOptions
from ..io.tables.sources import Source
from ..runtime.loading import ModelSource
from .bank import Bank
from .clusters import NearMatches, find_representatives
from .contradictions import contradicts
from .indexing import Index, IndexSource, as_index
from .matcher import Matcher
from .searching import Searcher
from .shard import scratch_shard

_NEIGHBOURS = 8
_NEARLY_IDENTICAL = 0.8
_NEAR, _CLEARLY_NEARER = 0.5, 0.15
_CLUSTER_DISTANCE = 1.5  # times as far as the model's threshold allows
_CELLS_PER_BATCH = 2**23


class EntryWording(TypedDict):
    row: int
    entry: str  # its standard question
    wording: str
    answer: str


class Clash(TypedDict):
    first: EntryWording
    second: EntryWording
    similarity: float


class Gap(TypedDict):
    count: int
    queries: list[str]  # the distinct ones, the commonest first
    nearest: str
    nearest_row: int
    nearest_score: float


class Audit(TypedDict):
    conflicts: list[Clash]  # near-identical questions with different answers
    misplaced: list[Clash]  # a wording, and the one of another entry that it is nearer to than to any of its own
    single: list[EntryWording]  # entries with one wording only
    unanswered: list[Gap]  # the largest cluster first


def audit(
    index: IndexSource,
    unanswered: Source | None = None,
    *,
    model: ModelSource = None,
    reranker: ModelSource = None,
    **reading: Unpack[ReadOptions],
) -> Audit:
    """An index's `conflicts`, `misplaced` wordings and `single` entries, and the `unanswered` queries of a log.

    Args:
        index: An index, or its folder.
        unanswered: Any source that `read_texts` takes. Queries that the index now answers are left out.
        model, reranker: Where the models of an index's folder are now, if they have moved.
        reading: The fields of `ReadOptions`.
    """
    log = None if unanswered is None else Bank.read(unanswered, reading)
    opened = as_index(index, model, reranker)
    searcher = opened.searcher()
    if not len(entries := searcher.entries):
        raise ValueError(f"{opened.folder} has no rows.")

    def described(wording: int) -> EntryWording:
        entry = int(entries.entry_of[wording])
        own = entries.wording(wording)
        return EntryWording(
            row=entries.row(entry), entry=entries.question(entry), wording=own, answer=entries.answer(entry)
        )

    conflicts, misplaced = dict[frozenset[int], Clash](), list[Clash]()
    for wording, other, similarity, own_similarity in _nearest_in_other_entries(searcher):
        pair, forms = (
            entries.entry_of[[wording, other]].tolist(),
            [searcher.canonical(wording), searcher.canonical(other)],
        )
        clash = Clash(first=described(wording), second=described(other), similarity=similarity)
        if forms[0] == forms[1] or (similarity >= _NEARLY_IDENTICAL and not contradicts(*forms)):
            if len(set(entries.answer_keys[pair].tolist())) > 1 or not entries.answer_keys[pair[0]]:
                conflicts.setdefault(frozenset(pair), clash)
        elif len(entries.wordings(pair[0])) > 1 and similarity > own_similarity + _CLEARLY_NEARER:
            misplaced.append(clash)
    return Audit(
        conflicts=sorted(conflicts.values(), key=lambda clash: -clash["similarity"]),
        misplaced=sorted(misplaced, key=lambda clash: -clash["similarity"]),
        single=[described(start) for start in entries.starts[:-1][np.diff(entries.starts) == 1].tolist()],
        unanswered=[] if log is None else _gaps(opened, log),
    )


def _nearest_in_other_entries(searcher: Searcher) -> Iterator[tuple[int, int, float, float]]:
    """Each wording that is near to one of another entry: that one, their similarity, and its best within its own."""
    signals, entry_of = searcher.signals, torch.from_numpy(searcher.entries.entry_of)
    for rows in torch.arange(len(entry_of)).split(max(1, _CELLS_PER_BATCH // len(entry_of))):
        cosines, is_own = signals.meanings[rows] @ signals.meanings.T, entry_of[rows, None] == entry_of
        cosines[torch.arange(len(rows)), rows] = -torch.inf
        best = []
        for is_left_out in (is_own, ~is_own):
            meanings, found = cosines.masked_fill(is_left_out, -torch.inf).topk(min(_NEIGHBOURS, len(entry_of)))
            terms = signals.terms[np.repeat(rows.numpy(), found.shape[1])] * signals.terms[found.numpy().ravel()]
            similarities, places = ((meanings + torch.from_numpy(terms.sum(1)).view(found.shape)) / 2).max(1)
            best += [found.gather(1, places[:, None])[:, 0].tolist(), similarities.tolist()]
        others, similarity, _, own = best
        yield from (row for row in zip(rows.tolist(), others, similarity, own, strict=True) if row[2] >= _NEAR)


def _gaps(opened: Index, log: Bank) -> list[Gap]:
    keys, first_with_key = log.keys(opened.matcher.pipes), dict[str, str]()
    counts = Counter(first_with_key.setdefault(key, text) for key, text in zip(keys, log.texts, strict=True))
    found = zip(counts, opened.search_many(counts, 1, threshold=0), strict=True)
    nearest = {text: hit for text, (hit,) in found if hit["score"] < opened.threshold}
    if not (texts := sorted(nearest, key=lambda text: -counts[text])):
        return []
    matcher, clusters = Matcher(opened.matcher.embedder, None), defaultdict(list)
    threshold = 1 - _CLUSTER_DISTANCE * (1 - matcher.model.config.threshold)
    with scratch_shard(matcher, texts) as shard:
        leaders, _ = find_representatives(NearMatches(matcher, shard, shard, threshold, lambda *_: False))
    for text, leader in zip(texts, leaders.tolist(), strict=True):
        clusters[leader].append(text)
    hits = ((own, nearest[texts[leader]]) for leader, own in clusters.items())
    gaps = (
        Gap(
            count=sum(counts[text] for text in own),
            queries=own,
            nearest=hit["text"],
            nearest_row=hit["row"],
            nearest_score=hit["score"],
        )
        for own, hit in hits
    )
    return sorted(gaps, key=lambda gap: -gap["count"])
