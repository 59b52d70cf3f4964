"""From queries to hits: the nearest rows of every shard, then the reranker, then the threshold."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, TypedDict

from ..configuration.configuration_base import check_threshold
from ..modeling.normalization import comparable, text_length
from .matcher import Encoded, Matcher
from .shard import Shard
from .storage import LiveShard

CANDIDATES = 20


class Hit(TypedDict):
    row: int  # from 1, in the order in which rows were added
    text: str
    score: float  # the reranker's, or else the model's
    relevance: float  # what the rows are sorted by
    fields: dict[str, Any]  # the row's other columns


@dataclass(slots=True)
class _Candidate:
    shard: Shard
    position: int
    cosine: float
    score: float


def search_shards(
    matcher: Matcher,
    shards: list[LiveShard],
    queries: list[str],
    top_k: int,
    threshold: float | None,
    candidates: int,
    exact: bool,
) -> list[list[Hit]]:
    if min(top_k, candidates) < 1:
        raise ValueError("top_k and candidates must be at least 1.")
    check_threshold(threshold)
    count = top_k if matcher.reranker is None else max(top_k, candidates)
    hits = []
    for encoded in matcher.encode(queries):
        found = _nearest(shards, encoded, count, exact)
        if encoded.states is not None:
            pairs = (
                (query, one.shard.states(one.position))
                for query, own in zip(encoded.states, found, strict=True)
                for one in own
            )
            for one, score in zip(chain.from_iterable(found), matcher.rerank(pairs), strict=True):
                one.score = score
        hits += [_best(matcher, query, own, top_k, threshold) for query, own in zip(encoded.texts, found, strict=True)]
    return hits


def _nearest(shards: list[LiveShard], encoded: Encoded, count: int, exact: bool) -> list[list[_Candidate]]:
    found: list[list[_Candidate]] = [[] for _ in encoded.texts]
    for live in shards:
        cosines, positions = live.shard.nearest(encoded.vectors, count, live.is_live, exact)
        for own, *row in zip(found, positions.tolist(), cosines.tolist(), cosines.clip(0, 1).tolist(), strict=True):
            own += (_Candidate(live.shard, *values) for values in zip(*row, strict=True))
    return [sorted(own, key=lambda one: -one.cosine)[:count] for own in found]


def _best(matcher: Matcher, query: str, found: list[_Candidate], top_k: int, threshold: float | None) -> list[Hit]:
    normalize, config = matcher.scorer.tokenizer.normalize, matcher.scorer.model.config
    query = comparable(normalize(query))
    query_length, matches = text_length(query), []
    for one in found:
        text = comparable(normalize(one.shard.text(one.position)))
        if text == query:
            one.score = relevance = 1.0
        elif matcher.reranker is None:
            relevance = one.score
        else:
            # The reranker gives every rewording about the same probability, so alone it cannot put the closest first.
            relevance = (one.score + one.cosine + _shared_characters(query, text)) / 3
        length = max(query_length, text_length(text))
        if one.score >= (config.threshold_for(length) if threshold is None else threshold):
            matches.append((relevance, int(one.shard.numbers[one.position]), one))
    return [
        Hit(
            row=row,
            text=one.shard.text(one.position),
            score=one.score,
            relevance=relevance,
            fields=one.shard.fields(one.position),
        )
        for relevance, row, one in sorted(matches, key=lambda match: (-match[0], match[1]))[:top_k]
    ]


def _shared_characters(first: str, second: str) -> float:
    """Dice's coefficient."""
    own, other = set(first), set(second)
    return 2 * len(own & other) / (len(own) + len(other))
