"""From queries to hits: the nearest rows of every shard, then the reranker, then the threshold."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, TypedDict

from ..modeling.normalization import comparable
from .matcher import Encoded, Matcher
from .shard import Shard
from .storage import Part

CANDIDATES = 20

_PAIRS_AT_ONCE = 2048
_COSINE_OF_EQUAL_TEXTS = 0.9  # or more, whatever their white space


class Hit(TypedDict):
    row: int  # from 1, in the order in which rows were added
    text: str
    score: float
    fields: dict[str, Any]  # the row's other columns


@dataclass(slots=True)
class _Candidate:
    shard: Shard
    position: int
    cosine: float
    score: float


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise ValueError(f"A threshold must be between 0 and 1, not {threshold}.")


def search_parts(
    matcher: Matcher,
    parts: list[Part],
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
        found = _nearest(parts, encoded, count, exact)
        if encoded.states is not None:
            pairs = ((states, one) for states, own in zip(encoded.states, found, strict=True) for one in own)
            while batch := list(islice(pairs, _PAIRS_AT_ONCE)):
                stored = [one.shard.states(one.position) for _, one in batch]
                for (_, one), score in zip(batch, matcher.rerank([s for s, _ in batch], stored), strict=True):
                    one.score = float(score)
        hits += [_best(matcher, query, own, top_k, threshold) for query, own in zip(encoded.texts, found, strict=True)]
    return hits


def _nearest(parts: list[Part], encoded: Encoded, count: int, exact: bool) -> list[list[_Candidate]]:
    found: list[list[_Candidate]] = [[] for _ in encoded.texts]
    for part in parts:
        cosines, positions = part.shard.nearest(encoded.vectors, count, part.is_live, exact)
        for own, *row in zip(found, positions.tolist(), cosines.tolist(), cosines.clip(0, 1).tolist(), strict=True):
            own += (_Candidate(part.shard, *values) for values in zip(*row, strict=True))
    return [sorted(own, key=lambda one: -one.cosine)[:count] for own in found]


def _best(matcher: Matcher, query: str, found: list[_Candidate], top_k: int, threshold: float | None) -> list[Hit]:
    normalize, config = matcher.judge.tokenizer.normalize, matcher.judge.model.config
    query = normalize(query).strip()
    for one in found:
        if one.cosine > _COSINE_OF_EQUAL_TEXTS and comparable(normalize(one.shard.text(one.position))) == comparable(
            query
        ):
            one.score = 1.0
    hits: list[Hit] = []
    for one in sorted(found, key=lambda one: (-one.score, one.shard.numbers[one.position])):
        text = one.shard.text(one.position)
        least = config.threshold_for(max(len(query), len(normalize(text).strip()))) if threshold is None else threshold
        if one.score >= least:
            row, fields = int(one.shard.numbers[one.position]), one.shard.fields(one.position)
            hits.append({"row": row, "text": text, "score": one.score, "fields": fields})
        if len(hits) == top_k:
            break
    return hits
