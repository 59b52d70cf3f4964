"""Pairs for documents with no labels: the model's own nearest neighbours are similar, and distant documents different.

Training then draws the clusters tighter. Matching a document's two halves does the reverse: it tells them apart.
"""

import random
from collections.abc import Mapping
from typing import Any

import torch

from ..corpus import unit_vectors
from ..modeling.segments import Segment
from .examples import Example, Text

PAIRS_PER_DOCUMENT = 8
_MOST_CANDIDATES = 2000
_NEAR_SHARE, _FAR_SHARE = 0.01, 0.75


def neighbour_pairs(
    model: Any, anchors: list[Text], library: list[Text], vectors: Mapping[Segment, torch.Tensor], seed: int
) -> list[Example]:
    """For each of `anchors`, as many similar as different pairs, with documents of `library`."""
    generator = random.Random(seed)
    candidates = generator.sample(library, min(len(library), _MOST_CANDIDATES))
    candidate_vectors = unit_vectors(model, [text.segments for text in candidates], vectors)
    examples = []
    for anchor, vector in zip(anchors, unit_vectors(model, [text.segments for text in anchors], vectors), strict=True):
        order = (candidate_vectors @ vector).argsort(descending=True, stable=True).tolist()
        ranked = [candidates[index] for index in order if candidates[index].number != anchor.number]
        near, far = ranked[: max(3, int(_NEAR_SHARE * len(ranked)))], ranked[-int(_FAR_SHARE * len(ranked)) :]
        for label, group in enumerate((far, near)):
            examples += [Example(anchor, other, label) for other in generator.choices(group, k=PAIRS_PER_DOCUMENT // 2)]
    return examples
