"""HierBert: words to sentences to a document.

After the paper on Chinese long text similarity by semantic progressive fusion based on BERT.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from typing import Any, Literal

import torch
from torch import nn
from torch.nn import functional
from transformers import initialization
from transformers.utils import ModelOutput, can_return_tuple

from ..configuration.configuration_hierbert import HierBertConfig
from .batching import BatchBudget, join_ids, map_in_batches, pad_with_mask
from .document_encoder import DocumentEncoder, ResidualOutput
from .fusion import Parts, ramp, without_direction
from .interface import SegmentCache
from .layers import POOLINGS, sum_pool
from .losses import contrastive_loss
from .modeling_base import SimilarityModel
from .segments import Segment, SegmentedText, unpack_rows
from .terms import TermProjection, Terms, Topics, count_terms, hash_terms, novelty, run_numbers

Stage = Literal["sentence", "document", "both"]

_SPECIAL_TOKENS = 2  # around each sentence
_TERM_FEATURES = 4096  # what the trained layers read of the terms, whatever the size of the embedding


@dataclass
class HierBertOutput(ModelOutput):
    """What HierBert returns. For single texts only `embeddings` is set.

    Args:
        loss: The contrastive loss, when labels are given.
        logits: `[batch, 1]`, the score of each pair, from 0 to 1.
        embeddings: `[batch, size]`, the unit vector of each first text.
        pair_embeddings: `[batch, size]`, the unit vector of each second text.
    """

    loss: torch.Tensor | None = None
    logits: torch.Tensor | None = None
    embeddings: torch.Tensor | None = None
    pair_embeddings: torch.Tensor | None = None


class SentencePooler(nn.Module):
    """From `[sentences, tokens, hidden]` states to `[sentences, size]` vectors."""

    def __init__(self, config: HierBertConfig) -> None:
        super().__init__()
        if not config.sentence_pooling or set(config.sentence_pooling) - set(POOLINGS):
            raise ValueError(f"sentence_pooling is {config.sentence_pooling}. Choose from {', '.join(POOLINGS)}.")
        self.poolings = config.sentence_pooling
        self.normalize = config.normalize_sentences
        self.size = len(self.poolings) * config.text_config.hidden_size
        self.projections = nn.Sequential()
        for projection in config.sentence_projections:
            linear = nn.Linear(self.size, projection["size"], bias=projection["bias"])
            self.projections.append(nn.Sequential(linear, nn.Tanh() if projection["tanh"] else nn.Identity()))
            self.size = projection["size"]

    def forward(self, states: torch.Tensor, mask: torch.Tensor, start: int = 0) -> torch.Tensor:
        pooled = torch.cat([POOLINGS[name](states[:, start:], mask[:, start:]) for name in self.poolings], -1)
        vectors = self.projections(pooled.to(states.dtype))
        return functional.normalize(vectors, dim=-1) if self.normalize else vectors


class HierBertForLongTextSimilarity(SimilarityModel):
    """Embeds a text of any length as one vector, and scores a pair by the cosine.

    A Siamese BERT gives a vector for each sentence, a Transformer reads that sequence, and its mean is the document.
    The config can add the text's terms to that, and remove from it what all texts share.
    """

    config: HierBertConfig
    common_direction: torch.Tensor
    by_sentence = True

    def __init__(self, config: HierBertConfig) -> None:
        super().__init__(config)
        self.sentence_pooler = SentencePooler(config)
        self.document_encoder = self._new_document_encoder()
        if config.lexical_size or hasattr(config, "weigh_by_rarity"):
            self.terms = Terms(config.text_config.vocab_size)
        self.term_features = _TERM_FEATURES if config.exact_terms else config.lexical_size
        if config.lexical_size:
            self.term_projection = TermProjection(self.sentence_pooler.size, self.term_features)
        if config.topic_count:
            self.topics = Topics(self.term_features, config.topic_count)
        if config.remove_common_direction:
            self.register_buffer("common_direction", torch.zeros(self.sentence_pooler.size))
        self.post_init()

    def _new_document_encoder(self) -> nn.Module:
        return DocumentEncoder(self.config, self.sentence_pooler.size)

    def embedding_size(self) -> int:
        return self.config.projection_dim

    def encode(
        self, texts: Sequence[SegmentedText], budget: BatchBudget | None = None, cache: SegmentCache | None = None
    ) -> list[torch.Tensor]:
        """Each text's encoding, for `match` and `embed`. With a `cache`, only new sentences are read."""
        return self.encode_documents(texts, self.encode_sentences(texts, budget, cache), budget)

    def encode_sentences(
        self, texts: Sequence[SegmentedText], budget: BatchBudget | None = None, cache: SegmentCache | None = None
    ) -> dict[Segment, torch.Tensor]:
        """The `[size]` vector of each distinct sentence that the model reads in `texts`."""

        def encode(new: list[Segment]) -> list[torch.Tensor]:
            skipped = [0 if self.config.include_prompt else self._prompt_length(sentence) for sentence in new]
            vectors: dict[Segment, torch.Tensor] = {}
            for start in set(skipped):
                alike = [sentence for sentence, own in zip(new, skipped, strict=True) if own == start]
                vectors |= self._read_segments([alike], partial(self.sentence_pooler, start=start), budget)
            return [vectors[sentence] for sentence in new]

        sentences = [sentence for text in texts for sentence in text[: self.config.max_sentences]]
        return dict(zip(sentences, cache(sentences, encode) if cache else encode(sentences), strict=True))

    def encode_documents(
        self,
        texts: Sequence[SegmentedText],
        sentence_vectors: Mapping[Segment, torch.Tensor],
        budget: BatchBudget | None = None,
    ) -> list[torch.Tensor]:
        """Each text's encoding, from the vectors of its sentences."""
        config, texts = self.config, [text[: self.config.max_sentences] for text in texts]
        dense = self.pool_sentences(texts, sentence_vectors, budget)  # [texts, size]
        contents = list(map(self._without_prompts, texts))
        counts = [sum(len(sentence) - _SPECIAL_TOKENS for sentence in text) for text in contents]
        tokens = torch.tensor(counts, dtype=torch.float32, device=dense.device)[:, None]
        length = ramp(tokens, config.short_tokens, config.long_tokens).to(dense.dtype)
        dense = without_direction(dense, None if config.has_exact_terms else self._direction, length)
        if not config.lexical_size:
            return list(dense)
        terms, topics = self._look_up(contents), dense.new_zeros(len(texts), config.topic_count)
        lexical = dense.new_zeros(len(texts), self.term_features)
        if length.any() or self.training:  # nothing below reads it for a short text
            lexical = functional.normalize(hash_terms(*terms, (len(texts), self.term_features))).to(dense.dtype)
            if config.use_document_encoder:
                dense = functional.normalize(dense + length * self.term_projection(dense, lexical), dim=-1)
            if config.topic_count:
                topics = config.topic_weight * length * self.topics(lexical)
        if config.exact_terms:
            return Parts(dense, topics, tokens, count_terms(*terms, len(texts))).pack()
        share = config.lexical_share * length
        vectors = torch.cat([(1 - share).sqrt() * dense, topics, share.sqrt() * lexical], -1)
        return list(functional.normalize(vectors, dim=-1))  # a text of punctuation has no terms

    def pool_sentences(
        self,
        texts: Sequence[SegmentedText],
        sentence_vectors: Mapping[Segment, torch.Tensor],
        budget: BatchBudget | None = None,
    ) -> torch.Tensor:
        """The paper's document vectors, `[texts, size]`: the Transformer's outputs, summed with their weights."""

        def read_and_sum(batch: list[tuple[SegmentedText, torch.Tensor]]) -> torch.Tensor:
            stacks = [torch.stack([sentence_vectors[sentence] for sentence in window]) for window, _ in batch]
            states, mask = pad_with_mask(stacks)  # [batch, sentences, size]
            if self.config.use_document_encoder:
                states = self.document_encoder(states, mask)
            weights, _ = pad_with_mask([weights for _, weights in batch])
            return sum_pool(states * weights[..., None], mask)

        width = self.config.document_window
        windows = [
            [(text[start : start + width], weights[start : start + width]) for start in range(0, len(text), width)]
            for text, weights in zip(texts, self._weigh_sentences(texts), strict=True)
        ]
        parts = [part for text in windows for part in text]
        budget = budget or self.default_budget()
        sums = torch.stack(map_in_batches(read_and_sum, parts, budget, lambda part: len(part[0])))
        return _sum_runs(sums, list(map(len, windows)))

    def _weigh_sentences(self, texts: Sequence[SegmentedText]) -> Sequence[torch.Tensor]:
        texts = list(map(self._without_prompts, texts))
        sentences = list(chain.from_iterable(texts))
        starts = [start for text in texts for start in accumulate(map(len, text[:-1]), initial=0)]
        lengths = torch.tensor(list(map(len, sentences)))
        lead = self.config.lead_weight * torch.exp(-torch.tensor(starts) / self.config.lead_tokens)
        weights = (1 + lead).to(self.device)
        if self.config.weigh_by_length and self.config.has_exact_terms:
            weights = weights * (0.01 + _sum_runs(novelty(*self._look_up(texts)), lengths.tolist()))
        elif self.config.weigh_by_length:
            weights = weights * lengths.to(self.device)
        if hasattr(self.config, "weigh_by_rarity"):  # retired
            _, idf = self.terms.look_up(join_ids(sentences).to(self.device))
            weights = weights * (0.01 + _sum_runs(idf, lengths.tolist()) / lengths.to(self.device))
        return weights.split(list(map(len, texts)))

    def lexical_vectors(self, texts: Sequence[SegmentedText]) -> torch.Tensor:
        """The `[texts, term_features]` unit vectors that the topics are told from."""
        terms = self._look_up(list(map(self._without_prompts, texts)))
        return functional.normalize(hash_terms(*terms, (len(texts), self.term_features)))

    def _look_up(self, texts: Sequence[SegmentedText]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Each token's term, its weight and its text."""
        terms, weights = self.terms.look_up(join_ids(chain.from_iterable(texts)).to(self.device))
        return terms, weights, run_numbers([sum(map(len, text)) for text in texts]).to(self.device)

    def _without_prompts(self, text: SegmentedText) -> SegmentedText:
        if not self.config.prompt_ids:
            return text
        return [sentence[:1] + sentence[max(self._prompt_length(sentence), 1) :] for sentence in text]

    def _prompt_length(self, sentence: Segment) -> int:
        """A prompt's last token may have joined the text's first, as a space does."""
        prompts = (ids for ids in self.config.prompt_ids if len(ids) < len(sentence))
        starts = (start for ids in prompts for start in (ids, ids[:-1]) if len(start) > 1)
        return max((len(start) for start in starts if sentence[: len(start)] == tuple(start)), default=0)

    @property
    def _direction(self) -> torch.Tensor | None:
        return self.common_direction if self.config.remove_common_direction else None

    def embed(self, encodings: Sequence[torch.Tensor]) -> torch.Tensor:
        if not self.config.has_exact_terms:
            return torch.stack(list(encodings))
        return Parts.unpack(encodings, self.config).embeddings(self.config)

    def similarities(self, firsts: Sequence[torch.Tensor], seconds: Sequence[torch.Tensor]) -> torch.Tensor:
        """The `[batch]` scores of pairs of encodings, unclipped."""
        if not self.config.has_exact_terms:
            return (self.embed(firsts) * self.embed(seconds)).sum(-1)
        parts, pair_parts = Parts.unpack(firsts, self.config), Parts.unpack(seconds, self.config)
        return parts.scores(pair_parts, self.config, self._direction)

    def all_similarities(self, firsts: Sequence[torch.Tensor], seconds: Sequence[torch.Tensor]) -> torch.Tensor:
        """`[firsts, seconds]`: every first text with every second."""
        if not self.config.has_exact_terms:
            return self.embed(firsts) @ self.embed(seconds).T
        parts, pair_parts = Parts.unpack(firsts, self.config), Parts.unpack(seconds, self.config)
        return parts.all_scores(pair_parts, self.config, self._direction)

    def match(
        self, firsts: Sequence[torch.Tensor], seconds: Sequence[torch.Tensor], budget: BatchBudget | None = None
    ) -> torch.Tensor:
        """The similarity of each pair, clipped to [0, 1]."""
        return self.similarities(firsts, seconds).clamp(0, 1)

    @can_return_tuple
    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor | None = None,
        token_type_ids: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        **kwargs: Any,
    ) -> HierBertOutput:
        """Embeddings for `tokenizer(texts)`. For `tokenizer(texts, text_pairs)` also scores, and a loss for labels."""
        firsts, seconds = unpack_rows(input_ids, attention_mask, token_type_ids)
        encodings = self.encode(firsts + seconds)
        embeddings, pair_embeddings = self.embed(encodings).split([len(firsts), len(seconds)])
        if not seconds:
            if labels is not None:
                raise ValueError("Labels need pairs, and these rows are single texts. Use `tokenizer(texts, pairs)`.")
            return HierBertOutput(embeddings=embeddings)
        similarities = self.similarities(encodings[: len(firsts)], encodings[len(firsts) :])
        return HierBertOutput(
            loss=None if labels is None else contrastive_loss(similarities, labels, self.config.contrastive_margin),
            logits=similarities.clamp(0, 1)[:, None],
            embeddings=embeddings,
            pair_embeddings=pair_embeddings,
        )

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        embeddings = super().resize_token_embeddings(*args, **kwargs)
        if hasattr(self, "terms"):
            self.terms.resize(self.config.text_config.vocab_size)
        return embeddings

    def set_training_stage(self, stage: Stage) -> None:
        """Choose what trains: the paper's stage one ("sentence"), its stage two ("document"), or "both" at once.

        In stage one the model is the plain Siamese BERT, and a checkpoint saved then is too.
        """
        if stage not in ("sentence", "document", "both"):
            raise ValueError(f'stage must be "sentence", "document" or "both", not {stage!r}.')
        self.config.use_document_encoder = stage != "sentence"
        self.requires_grad_(stage != "document")
        self.document_encoder.requires_grad_(stage != "sentence")
        if self.config.lexical_size:
            self.term_projection.requires_grad_(stage != "sentence")

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, ResidualOutput):
            initialization.zeros_(module.weight)
        elif isinstance(module, DocumentEncoder) and module.position_scale is not None:
            initialization.zeros_(module.position_scale)


def _sum_runs(values: torch.Tensor, lengths: list[int]) -> torch.Tensor:
    sums = values.new_zeros(len(lengths), *values.shape[1:])
    return sums.index_add(0, run_numbers(lengths).to(values.device), values)
