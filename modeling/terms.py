"""The lexical part of HierBert's vector: a text's tokens and pairs of tokens, weighted and hashed into columns."""

import torch
from torch import nn

_PRIME = 2**31 - 1
_PAIR_WEIGHT = 1.4  # two tokens in a row are rarer than either


class Terms(nn.Module):
    """What each token id counts for.

    Attributes:
        ids: The id that a token counts as, so that spellings of one word with and without a space are one term.
        rarity: From the vocabulary: 0 for punctuation and the commonest words, and higher for rarer ones.
        corpus_rarity: A factor from a user's documents, by term.
    """

    ids: torch.Tensor
    rarity: torch.Tensor
    corpus_rarity: torch.Tensor

    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.register_buffer("ids", torch.arange(vocabulary_size))
        self.register_buffer("rarity", torch.ones(vocabulary_size))
        self.register_buffer("corpus_rarity", torch.ones(vocabulary_size))

    def look_up(self, tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each token's term and weight. Tokens that were added later count as the last, a rare one, does."""
        known = tokens.clamp(max=len(self.ids) - 1)
        terms = self.ids[known]
        weights = self.rarity[known].float() * self.corpus_rarity[terms].float()
        return torch.where(tokens == known, terms, tokens), weights


def hash_terms(terms: torch.Tensor, weights: torch.Tensor, emphasis: torch.Tensor, size: int) -> torch.Tensor:
    """The `[size]` sum of a text's terms and of its pairs of terms, each times its weight and its position's emphasis.

    Each lands in a column, and with a sign, by a fixed hash, so that collisions cancel out on average.
    """
    keys = torch.cat([terms, (terms[:-1] + 1) * 2**20 + terms[1:]])
    pair_weights = _PAIR_WEIGHT * (weights[:-1] * weights[1:]).sqrt()
    values = torch.cat([weights * emphasis, pair_weights * emphasis[1:]])
    mixed = (keys % _PRIME * 1_103_515_245 + 12_345) % _PRIME
    mixed = mixed * mixed % _PRIME
    signs = mixed // size % 2 * 2 - 1
    return values.new_zeros(size).index_add_(0, mixed % size, values * signs)
