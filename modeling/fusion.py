"""How HierBert joins a text's meaning with its terms: exactly for a pair's score, and compactly for its embedding.

An encoding is one float32 row: the dense unit vector, the topics, the count of tokens, the terms' keys, their weights.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.nn import functional

from ..configuration.configuration_hierbert import HierBertConfig
from .terms import all_term_cosines, sketch_terms, term_cosines

# A pair turns from a question and a passage into two documents as its shorter text grows, alone or beside the longer.
_DOCUMENT_TOKENS, _DOCUMENT_BALANCE = (128, 384), (0.3, 0.6)
_IMBALANCE_TOKENS, _IMBALANCE_POWER = (12, 128), 0.3
_EMBEDDED_LEXICAL_SHARE = 0.5
# A question is nearer to any other short text than to its own passage. One column, which grows with length, evens that.
_LENGTH_COLUMN, _LENGTH_COLUMN_TOKENS = (0.35, 0.6), (8, 256)


def ramp(values: torch.Tensor, start: float, end: float) -> torch.Tensor:
    """0 up to `start`, rising evenly to 1 at `end`."""
    return ((values - start) / (end - start)).clamp(0, 1)


def without_direction(dense: torch.Tensor, direction: torch.Tensor | None, amount: torch.Tensor) -> torch.Tensor:
    if direction is not None:
        dense = dense - amount * (dense * direction.to(dense.dtype)).sum(-1, keepdim=True) * direction.to(dense.dtype)
    return functional.normalize(dense, dim=-1)


@dataclass(frozen=True)
class Parts:
    """Some texts' encodings, taken apart. All but `terms` are `[texts, ...]`."""

    dense: torch.Tensor
    topics: torch.Tensor
    tokens: torch.Tensor
    terms: list[torch.Tensor]

    @classmethod
    def unpack(cls, encodings: Sequence[torch.Tensor], config: HierBertConfig) -> "Parts":
        sizes = [config.dense_size, config.topic_count, 1]
        fixed, terms = zip(*(encoding.tensor_split([sum(sizes)]) for encoding in encodings), strict=True)
        dense, topics, tokens = torch.stack(fixed).split(sizes, 1)
        return cls(dense, topics, tokens.detach(), [own.view(3, len(own) // 3) for own in terms])

    def pack(self) -> list[torch.Tensor]:
        fixed = torch.cat([self.dense.float(), self.topics.float(), self.tokens], 1)
        return [torch.cat([row, own.flatten()]) for row, own in zip(fixed, self.terms, strict=True)]

    def scores(self, others: "Parts", config: HierBertConfig, direction: torch.Tensor | None) -> torch.Tensor:
        """`[texts]`, unclipped. Both sides are treated alike, and two short texts get the backbone's own cosine."""
        return self._fuse(others, term_cosines(self.terms, others.terms), config, direction)

    def all_scores(self, others: "Parts", config: HierBertConfig, direction: torch.Tensor | None) -> torch.Tensor:
        """`[texts, others]`."""
        rows = zip(self.dense, self.topics, self.tokens, all_term_cosines(self.terms, others.terms), strict=True)
        return torch.stack([Parts(d, t, n, [])._fuse(others, cosines, config, direction) for d, t, n, cosines in rows])

    def _fuse(
        self, others: "Parts", lexical: torch.Tensor, config: HierBertConfig, direction: torch.Tensor | None
    ) -> torch.Tensor:
        shorter, longer = self.tokens.minimum(others.tokens), self.tokens.maximum(others.tokens)
        length = ramp(longer, config.short_tokens, config.long_tokens)
        documents = ramp(shorter, *_DOCUMENT_TOKENS).maximum(ramp(shorter / longer.clamp(min=1), *_DOCUMENT_BALANCE))
        share = length * (config.mixed_lexical_share + documents * (config.lexical_share - config.mixed_lexical_share))
        dense = without_direction(self.dense, direction, length) * without_direction(others.dense, direction, length)
        # A question can hold only a few of a passage's terms, however well it fits.
        imbalance = longer.clamp(*_IMBALANCE_TOKENS) / shorter.clamp(*_IMBALANCE_TOKENS)
        lexical = (lexical[0, :, None] * imbalance**_IMBALANCE_POWER).clamp(max=1).lerp(lexical[1, :, None], documents)
        fused = torch.lerp(dense.sum(-1, True), lexical, share) + (self.topics * others.topics).sum(-1, True)
        return fused[:, 0] * ((1 + self.topics.square().sum(-1)) * (1 + others.topics.square().sum(-1))).rsqrt()

    def embeddings(self, config: HierBertConfig) -> torch.Tensor:
        """`[texts, size]` unit vectors, with the same mixture at every length, so that all can share one collection."""
        share, (least, most) = _EMBEDDED_LEXICAL_SHARE, _LENGTH_COLUMN
        lexical = sketch_terms(self.terms, config.lexical_size - 1)
        content = torch.cat([(1 - share) ** 0.5 * self.dense, self.topics, share**0.5 * lexical], 1)
        length = least + (most - least) * ramp(self.tokens.clamp(min=1).log(), *map(math.log, _LENGTH_COLUMN_TOKENS))
        return torch.cat([(1 - length**2).sqrt() * functional.normalize(content, dim=1), length], 1)
