"""Where the similar pairs sort the documents into a few groups, a classifier of those groups joins the vector.

It learns from every document of a group at once, where a loss on pairs sees two at a time.
"""

import logging
from collections import Counter
from typing import Any

import torch
from torch.nn import functional

from ..linking import linked_groups
from ..modeling.document_encoder import ResidualOutput
from ..modeling.terms import Topics, evened
from .examples import Example, distinct_texts

logger = logging.getLogger(__name__)

_LEAST_DOCUMENTS, _MOST_TOPICS = 10, 256
_LEAST_COVERED, _MOST_CONTRADICTED = 0.9, 0.02
_PRIOR_VARIANCE = 10
_KEPT_SHARE = 0.5
_TEXTS_AT_ONCE = 64


def remove_topics(model: Any) -> None:
    if model.config.topic_count:
        model.config.topic_count = 0
        del model.topics


def fit_topics(model: Any, examples: list[Example]) -> bool:
    """Add the part to `model`, if it has a lexical one and the labels are topics. Returns whether it did."""
    topic_of = _find_topics(examples) if model.config.lexical_size else {}
    if not topic_of:
        return False
    texts = [text for text in distinct_texts(examples) if text.number in topic_of]
    read = [text.segments[: model.config.max_sentences] for text in texts]
    parts = (read[start : start + _TEXTS_AT_ONCE] for start in range(0, len(read), _TEXTS_AT_ONCE))
    features = evened(torch.cat([model.lexical_vectors(part).cpu() for part in parts]))
    labels = torch.tensor([topic_of[text.number] for text in texts])
    topics = Topics(model.config.lexical_size, max(topic_of.values()) + 1)
    weight, bias = (tensor.clone().requires_grad_() for tensor in (topics.weight, topics.bias))
    optimizer = torch.optim.LBFGS([weight, bias], max_iter=100, line_search_fn="strong_wolfe")

    def logistic_loss() -> torch.Tensor:
        optimizer.zero_grad()
        loss = functional.cross_entropy(functional.linear(features, weight, bias), labels, reduction="sum")
        loss = loss + weight.square().sum() / (2 * _PRIOR_VARIANCE)
        loss.backward()
        return loss

    optimizer.step(logistic_loss)
    topics.load_state_dict({"weight": weight, "bias": bias})
    model.topics, model.config.topic_count = topics.to(model.device), len(bias)
    # The topics now carry what is particular to these groups. Less of it elsewhere serves new subjects better.
    for layer in model.modules():
        if isinstance(layer, ResidualOutput):
            for tensor in layer.parameters():
                tensor.detach().mul_(_KEPT_SHARE)
    logger.info("The labels sort the documents into %d topics, which the vector now has a part for.", len(bias))
    return True


def _find_topics(examples: list[Example]) -> dict[Any, int]:
    """Each document's topic, or nothing if the labels are not about a few large groups."""
    if {example.label for example in examples} != {0, 1}:
        return {}
    group_of = linked_groups([text.number for e in examples if e.label for text in (e.first, e.second)])
    large = sorted(group for group, size in Counter(group_of.values()).items() if size >= _LEAST_DOCUMENTS)
    topic_of = {number: large.index(group) for number, group in group_of.items() if group in large}
    different = [example for example in examples if not example.label]
    contradicted = sum(topic_of.get(e.first.number, -1) == topic_of.get(e.second.number, -2) for e in different)
    is_covered = len(topic_of) >= _LEAST_COVERED * len({text.number for text in distinct_texts(examples)})
    is_consistent = contradicted <= _MOST_CONTRADICTED * len(different)
    return topic_of if 2 <= len(large) <= _MOST_TOPICS and is_covered and is_consistent else {}
