"""`explain=True`: the parts of two texts that match, by their offsets in the texts as given."""

from collections.abc import Iterable
from functools import reduce
from itertools import islice
from typing import Any, cast

import torch
from torch.nn import functional

from ..modeling.interface import SentenceModel
from ..modeling.sentences import Span
from .encoding_cache import CachedEncoder
from .sentence_alignment import Sentence, SentenceAligner, mutual_nearest, part_of

Match = tuple[Span, Span, float]

_MIN_TOKEN_COSINE = 0.6


class Explainer:
    """Reads a window's texts, and then aligns any two of them."""

    def __init__(self, encoder: CachedEncoder, texts: list[str]) -> None:
        self._encoder, self._tokenizer = encoder, encoder.tokenizer
        self._read(list(dict.fromkeys(map(self._within_limit, texts))))

    def explain(self, text: str, text_pair: str) -> dict[str, Any]:
        matches = self._match(self._within_limit(text), self._within_limit(text_pair))
        return {
            "alignment": [
                {"start": start, "end": end, "pair_start": pair_start, "pair_end": pair_end, "score": score}
                for (start, end), (pair_start, pair_end), score in matches
            ],
            "coverage": _coverage(text, (span for span, _, _ in matches)),
            "pair_coverage": _coverage(text_pair, (span for _, span, _ in matches)),
        }

    def _read(self, texts: list[str]) -> None:
        raise NotImplementedError

    def _match(self, text: str, text_pair: str) -> list[Match]:
        raise NotImplementedError

    def _within_limit(self, text: str) -> str:
        return text[: self._tokenizer.max_characters]


class SentenceExplainer(Explainer):
    def _read(self, texts: list[str]) -> None:
        normalize, split = self._tokenizer.normalize, self._tokenizer.split_sentences
        self._sentences = {text: [Sentence((a, b), normalize(text[a:b])) for a, b in split(text)] for text in texts}
        segmented = self._tokenizer.segment([s.normalized for text in texts for s in self._sentences[text]])
        encoder, alone = self._encoder, [[part] for parts in segmented for part in parts]
        encoder.cache.depend_on(segmented)
        with torch.no_grad():
            vectors = cast(SentenceModel, encoder.model).encode_sentences(alone, encoder.budget, encoder.cache.get)
        sums = (reduce(torch.add, (vectors[part].float() for part in parts)) for parts in segmented)
        self._units = {text: _unit_rows(list(islice(sums, len(self._sentences[text])))) for text in texts}

    def _match(self, text: str, text_pair: str) -> list[Match]:
        firsts, seconds = self._sentences[text], self._sentences[text_pair]
        matches = []
        for link in SentenceAligner(firsts, seconds, [self._units[text], self._units[text_pair]]).align():
            first, second = firsts[link.i], seconds[link.j]
            spans = first.span, second.span
            if link.is_part and len(first.letters) > len(second.letters):
                spans = self._narrowed(text, first, second), second.span
            elif link.is_part:
                spans = first.span, self._narrowed(text_pair, second, first)
            matches.append((*spans, link.score))
        return matches

    def _narrowed(self, text: str, longer: Sentence, shorter: Sentence) -> Span:
        (start, end), (low, high) = longer.span, part_of(longer.normalized, shorter.normalized)
        first, last = self._tokenizer.normalize.original_offsets(text[start:end], (low, high - 1))
        return start + first, start + last + 1


class TokenExplainer(Explainer):
    def _read(self, texts: list[str]) -> None:
        states = self._encoder.texts(list(map(self._tokenizer.normalize, texts)), long_text="all")
        self._by_text = dict(zip(texts, states, strict=True))

    def _match(self, text: str, text_pair: str) -> list[Match]:
        (spans, vectors), (pair_spans, pair_vectors) = self._words(text), self._words(text_pair)
        if not (spans and pair_spans):
            return []
        nearest = mutual_nearest(_unit_rows(vectors), _unit_rows(pair_vectors))
        return [(spans[i], pair_spans[j], min(cosine, 1.0)) for i, j, cosine in nearest if cosine >= _MIN_TOKEN_COSINE]

    def _words(self, text: str) -> tuple[list[Span], list[torch.Tensor]]:
        """The spans of the tokens, with their states. Those that overlap, as in a spelt character, are one."""
        spans: list[Span] = []
        vectors: list[torch.Tensor] = []
        for (start, end), state in zip(self._tokenizer.token_spans(text), self._by_text[text].float(), strict=True):
            start = end - len(text[start:end].lstrip())
            if start >= end:
                continue
            if spans and start < spans[-1][1]:
                spans[-1], vectors[-1] = (spans[-1][0], max(end, spans[-1][1])), vectors[-1] + state
            else:
                spans.append((start, end))
                vectors.append(state)
        return spans, vectors


def make_explainer(encoder: CachedEncoder, texts: list[str]) -> Explainer:
    encoder.model.check_has_states("Explaining")
    return (SentenceExplainer if encoder.tokenizer.by_sentence else TokenExplainer)(encoder, texts)


def _unit_rows(vectors: list[torch.Tensor]) -> torch.Tensor:
    return functional.normalize(torch.stack(vectors), dim=-1)


def _coverage(text: str, spans: Iterable[Span]) -> float:
    """The share of the characters, white space apart, that lie in `spans`."""
    covered = position = 0
    for start, end in sorted(spans):
        covered += sum(map(len, text[max(start, position) : end].split()))
        position = max(position, end)
    return covered / sum(map(len, text.split()))
