"""Fits a HierBert's statistics to a user's unlabelled documents."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
import torch
from torch.nn import functional

from ..configuration.configuration_hierbert import HierBertConfig
from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity
from ..modeling.segments import Segment, SegmentedText

MIN_DOCUMENTS = 20  # what fewer have in common is their subject
_PRIOR_DOCUMENTS = 10  # imagined ones with none of the terms, so that no term's weight falls to 0
_COMPARED_DOCUMENTS = 200
_TEXTS_PER_BATCH = 64


def has_statistics(config: HierBertConfig) -> bool:
    return config.remove_common_direction or config.lexical_size > 0


@torch.no_grad()
def fit_statistics(
    model: HierBertForLongTextSimilarity, texts: Sequence[SegmentedText], vectors: Mapping[Segment, torch.Tensor]
) -> None:
    """Set the direction that `texts` share, and lower the weight of the terms that many of them have."""
    texts = [text[: model.config.max_sentences] for text in texts]
    if model.config.lexical_size:
        counts = torch.zeros_like(model.terms.ids)
        for text in texts:
            tokens = torch.tensor(list(set(chain.from_iterable(text))), device=counts.device)
            counts[model.terms.ids[tokens[tokens < len(counts)]].unique()] += 1
        model.terms.corpus_idf.copy_(1 - counts / (len(texts) + _PRIOR_DOCUMENTS))
    if model.config.remove_common_direction:
        total = sum(
            functional.normalize(model.pool_sentences(batch, vectors), dim=-1).sum(0) for batch in _batches(texts)
        )
        model.common_direction.copy_(functional.normalize(torch.as_tensor(total), dim=0))


@torch.no_grad()
def fit_statistics_and_threshold(
    model: HierBertForLongTextSimilarity, texts: Sequence[SegmentedText], vectors: Mapping[Segment, torch.Tensor]
) -> None:
    """The statistics move every score. The threshold for documents follows, so that as many random pairs pass."""
    order: list[int] = np.random.default_rng(0).permutation(len(texts)).tolist()
    sample = [texts[index] for index in order[:_COMPARED_DOCUMENTS]]

    def sorted_scores() -> np.ndarray:
        encodings = encode_all(model, sample, vectors)
        scores = model.all_similarities(encodings, encodings).cpu().numpy()[np.triu_indices(len(sample), 1)]
        return np.sort(np.concatenate([[0, 1], scores.clip(0, 1)]))

    before = sorted_scores()
    fit_statistics(model, texts, vectors)
    threshold = model.config.threshold_for(model.config.document_characters)
    # Above 0, where every pair would be similar.
    model.config.document_threshold = max(float(np.interp(threshold, before, sorted_scores())), 0.01)


@torch.no_grad()
def encode_all(
    model: HierBertForLongTextSimilarity, texts: Sequence[SegmentedText], vectors: Mapping[Segment, torch.Tensor]
) -> list[torch.Tensor]:
    return [encoding for batch in _batches(texts) for encoding in model.encode_documents(batch, vectors)]


def _batches(texts: Sequence[SegmentedText]) -> list[Sequence[SegmentedText]]:
    return [texts[start : start + _TEXTS_PER_BATCH] for start in range(0, len(texts), _TEXTS_PER_BATCH)]
