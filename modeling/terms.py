"""The lexical part of HierBert's vector: a text's tokens and pairs of tokens, weighted and hashed into columns."""

import torch
from torch import nn
from torch.nn import functional

from .document_encoder import ResidualOutput

_PRIME = 2**31 - 1
_PAIR_WEIGHT = 1.4  # two tokens in a row are rarer than either
_PROJECTION_GAIN = 10  # so that it learns ten times as fast as the Transformer does at the same rate


class Terms(nn.Module):
    """What each token id counts for.

    Attributes:
        ids: The id that a token counts as, so that spellings of one word with and without a space are one term.
        idf: From the vocabulary: 0 for punctuation and the commonest words, and higher for rarer ones.
        corpus_idf: A factor from a user's documents, by term.
    """

    ids: torch.Tensor

    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.register_buffer("ids", torch.arange(vocabulary_size))
        for saved_name in ("rarity", "corpus_rarity"):
            self.register_buffer(saved_name, torch.ones(vocabulary_size))

    @property
    def idf(self) -> torch.Tensor:
        return self.get_buffer("rarity")

    @property
    def corpus_idf(self) -> torch.Tensor:
        return self.get_buffer("corpus_rarity")

    def look_up(self, tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each token's term and weight. Tokens that were added later count as the last, a rare one, does."""
        known = tokens.clamp(max=len(self.ids) - 1)
        terms = self.ids[known]
        weights = self.idf[known].float() * self.corpus_idf[terms].float()
        return torch.where(tokens == known, terms, tokens), weights


class TermProjection(ResidualOutput):
    """A learned correction to the dense part, from both parts: it finds the words that a frozen backbone blurs."""

    def __init__(self, dense_size: int, lexical_size: int) -> None:
        super().__init__(dense_size + lexical_size, dense_size, bias=False)

    def forward(self, dense: torch.Tensor, lexical: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        return _PROJECTION_GAIN * super().forward(torch.cat([dense, sqrt_scaled(lexical)], -1).to(self.weight.dtype))


class Topics(nn.Module):
    """A text's probability of being in each of the groups that its training documents fell into."""

    weight: torch.Tensor
    bias: torch.Tensor

    def __init__(self, lexical_size: int, count: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(count, lexical_size))
        self.register_buffer("bias", torch.zeros(count))

    def forward(self, lexical: torch.Tensor) -> torch.Tensor:
        return functional.linear(sqrt_scaled(lexical).to(self.weight.dtype), self.weight, self.bias).softmax(-1)


def sqrt_scaled(lexical: torch.Tensor) -> torch.Tensor:
    """The roots of the counts, or a few terms would drown the rest."""
    return functional.normalize(lexical.sign() * lexical.abs().sqrt(), dim=-1)


def hash_terms(terms: torch.Tensor, weights: torch.Tensor, rows: torch.Tensor, shape: tuple[int, int]) -> torch.Tensor:
    """The `[texts, size]` sums of the texts' terms and of their pairs of terms, each times its weight.

    `rows` has each term's text. A term lands in a column, and with a sign, by a fixed hash, so that collisions cancel
    out on average.
    """
    keys = torch.cat([terms, (terms[:-1] + 1) * 2**20 + terms[1:]])
    pair_weights = _PAIR_WEIGHT * (weights[:-1] * weights[1:]).sqrt() * (rows[:-1] == rows[1:])
    values, size = torch.cat([weights, pair_weights]), shape[1]
    mixed = (keys % _PRIME * 1_103_515_245 + 12_345) % _PRIME
    mixed = mixed * mixed % _PRIME
    signs = mixed // size % 2 * 2 - 1
    cells = torch.cat([rows, rows[1:]]) * size + mixed % size
    return values.new_zeros(shape[0] * size).index_add_(0, cells, values * signs).view(shape)
