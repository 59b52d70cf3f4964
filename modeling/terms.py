"""The lexical part of HierBert's vector: a text's tokens and pairs of tokens, weighted by IDF."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from .document_encoder import ResidualOutput

_Entries = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # keys, their values, and the text that each is in

_PRIME = 2**31 - 1
_PAIR_WEIGHT = 1.4  # two tokens in a row are rarer than either
_EXACT_PAIR_WEIGHT = 2.5
_KEYS = 2**24  # as many as a float32 tells apart
# BM25's k1, by which 30 occurrences count as 4.4 or as 1.3. What a passage repeats is what a question about it names,
# but what two documents repeat is their parties, which would drown what happened.
_SATURATIONS = (4, 0.3)
_NAME_COUNT = 2  # between documents, a pair of rare tokens that recurs more often is taken for a name, and fades
_LEAD_BOOST, _LEAD_TOKENS = 1, 96  # titles and leads name the subject
_HASHES = 4  # several columns for each term, so that one collision moves a cosine little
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

    def resize(self, vocabulary_size: int) -> None:
        """A new token is a rare term of its own."""
        new = Terms(vocabulary_size).to(self.ids.device)
        for name, values in new.named_buffers():
            kept = self.get_buffer(name)[:vocabulary_size]
            self.register_buffer(name, torch.cat([kept, values[len(kept) :].to(kept.dtype)]))

    def look_up(self, tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each token's term and weight."""
        terms = self.ids[tokens]
        return terms, self.idf[tokens].float() * self.corpus_idf[terms].float()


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
    return _scatter(*_with_pairs(terms, weights, rows, _PAIR_WEIGHT), shape)


def count_terms(terms: torch.Tensor, weights: torch.Tensor, rows: torch.Tensor, texts: int) -> list[torch.Tensor]:
    """Each text's `[3, terms]`: its keys in order, and their unit TF-IDF weights under each of the saturations."""
    places = torch.arange(len(rows), device=rows.device) - torch.searchsorted(rows, rows)
    boosts = 1 + _LEAD_BOOST * torch.exp(-places / _LEAD_TOKENS)
    keys, weights, rows = _with_pairs(terms, weights, rows, _EXACT_PAIR_WEIGHT)
    has_weight = weights > 0
    cells, which = (rows * _KEYS + _mix(keys) % _KEYS)[has_weight].unique(return_inverse=True)
    counts = boosts.new_zeros(len(cells)).index_add_(0, which, torch.cat([boosts, boosts[1:]])[has_weight])
    idf = torch.zeros_like(counts).scatter_reduce_(0, which, weights[has_weight], "amax")
    values, rows = idf * counts / (counts + counts.new_tensor(_SATURATIONS)[:, None]), cells // _KEYS
    values[1] /= torch.where(idf > 1, (counts / _NAME_COUNT).clamp(min=1), 1)  # only a pair weighs over 1
    values = values * values.new_zeros(2, texts).index_add_(1, rows, values**2)[:, rows].rsqrt()
    return list(torch.cat([(cells % _KEYS).float()[None], values]).split(rows.bincount(minlength=texts).tolist(), 1))


def novelty(terms: torch.Tensor, weights: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """Each token's share of its term's weight in its text. It is small for boilerplate and for a repeated name."""
    _, which, counts = (rows * _KEYS + terms).unique(return_inverse=True, return_counts=True)
    return weights / counts[which]


def term_cosines(firsts: Sequence[torch.Tensor], seconds: Sequence[torch.Tensor]) -> torch.Tensor:
    """The `[2, batch]` cosines of pairs of what `count_terms` gives."""
    (keys, values, rows), (pair_keys, pair_values, pair_rows) = _joined(firsts), _joined(seconds)
    cosines, cells, pair_cells = values.new_zeros(2, len(firsts)), rows * _KEYS + keys, pair_rows * _KEYS + pair_keys
    if not len(pair_cells):
        return cosines
    found = torch.searchsorted(pair_cells, cells).clamp(max=len(pair_cells) - 1)
    return cosines.index_add(1, rows, values * pair_values[:, found] * (pair_cells[found] == cells))


def all_term_cosines(firsts: Sequence[torch.Tensor], seconds: Sequence[torch.Tensor]) -> torch.Tensor:
    """`[firsts, 2, seconds]`. Each first text meets only the second texts that have its terms."""
    keys, values, rows = _joined(seconds)
    keys, order = keys.sort()
    values, rows, cosines = values[:, order], rows[order], []
    for own in (text.detach() for text in firsts):
        starts, ends = (torch.searchsorted(keys, own[0].long(), right=right) for right in (False, True))
        terms = torch.repeat_interleave(ends - starts)
        found = torch.arange(len(terms), device=keys.device) + (ends - (ends - starts).cumsum(0))[terms]
        cosines.append(values.new_zeros(2, len(seconds)).index_add_(1, rows[found], values[:, found] * own[1:, terms]))
    return torch.stack(cosines)


def sketch_terms(texts: Sequence[torch.Tensor], size: int) -> torch.Tensor:
    """`[texts, size]` unit vectors with nearly the first of those cosines."""
    keys, values, rows = _joined(texts)
    keys = torch.cat([_mix(keys + number * _KEYS) for number in range(_HASHES)])
    sums = _scatter(keys, values[0].repeat(_HASHES), rows.repeat(_HASHES), (len(texts), size))
    return functional.normalize(sums, dim=-1)


def _with_pairs(terms: torch.Tensor, weights: torch.Tensor, rows: torch.Tensor, pair_weight: float) -> _Entries:
    keys = torch.cat([terms, (terms[:-1] + 1) * 2**20 + terms[1:]])
    pair_weights = pair_weight * (weights[:-1] * weights[1:]).sqrt() * (rows[:-1] == rows[1:])
    return keys, torch.cat([weights, pair_weights]), torch.cat([rows, rows[1:]])


def _joined(texts: Sequence[torch.Tensor]) -> _Entries:
    joined = torch.cat(list(texts), 1).detach()
    return joined[0].long(), joined[1:], run_numbers([text.shape[1] for text in texts]).to(joined.device)


def _scatter(keys: torch.Tensor, values: torch.Tensor, rows: torch.Tensor, shape: tuple[int, int]) -> torch.Tensor:
    mixed, size = _mix(keys), shape[1]
    signs = mixed // size % 2 * 2 - 1
    return values.new_zeros(shape[0] * size).index_add_(0, rows * size + mixed % size, values * signs).view(shape)


def _mix(keys: torch.Tensor) -> torch.Tensor:
    mixed = (keys % _PRIME * 1_103_515_245 + 12_345) % _PRIME
    return mixed * mixed % _PRIME


def run_numbers(lengths: list[int]) -> torch.Tensor:
    """0 for each item of the first run, 1 for the second, and so on."""
    return torch.repeat_interleave(torch.tensor(lengths))
