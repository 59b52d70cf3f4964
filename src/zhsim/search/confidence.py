"""From the candidates' signals to the probability that each is the right answer.

The weights are fitted by `benchmarks/faq_weights.py`, on dev tasks.
"""

import numpy as np
from scipy.special import expit

from ..wording.differences import are_opposed, differing_words, have_other_names, numbers
from .signals import Candidates

THRESHOLD = 0.4
RIVALS = 20
UNCHECKED_RERANKER_WEIGHT = 1.0

RANK_WEIGHTS = np.array([1.69, 1.9, 9.27, 12.35, -9.68, 8.79, -4.56, 0.05])
FAQ_WEIGHTS = np.array([-0.41, 0.34, 1.04, 0.38, -0.58, -2.49, -0.76])
TOPIC_WEIGHTS = np.array([-2.42, 5.52, 6.96, 8.58, 2.28, 1.51, -1.09])
LIST_WEIGHTS = np.array([-3.79, 1.03, 5.49, 1.0, -0.68, 4.4])

_MAX_MARGIN = 6
_MAX_COMPARED_CHARACTERS = 100
_MAX_OTHER_SHARE = 0.35  # of two texts, that may differ beside a contradiction


def faq_features(signals: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Entries compete: a query that fits two alike has no answer. The last three features are the leader's."""
    leader, (second, first) = ranks[:RIVALS].argmax(), np.sort([-np.inf, *ranks[:RIVALS]])[-2:]
    shares = ranks - first - np.log(np.exp(ranks[:RIVALS] - first).sum())
    margins = np.where(ranks == first, min(first - second, _MAX_MARGIN), ranks - first)
    meaning, terms, *_, crowding, _ = signals[leader]
    features = np.tile([1, 0, 0, 0, meaning, terms, crowding], (len(ranks), 1))
    features[:, 1], features[:, 2], features[:, 3] = ranks, shares, margins
    return features


def topic_features(found: Candidates) -> np.ndarray:
    """Whether the query is on the bank's subject at all. One that shares a word with one entry has no rival."""
    return np.array([1, *found.signals[:RIVALS, :2].max(0), *found.familiarity])


def list_features(signals: np.ndarray, query_passage: float) -> np.ndarray:
    """In a plain list any number of rows may fit, so each stands alone."""
    meaning, terms, *_, passage = signals.T
    both = passage * query_passage
    return np.array([np.ones(len(signals)), meaning, terms, passage - both, both, both * meaning]).T


def confidences(found: Candidates, is_faq: bool, query_passage: float, penalties: np.ndarray) -> np.ndarray:
    if not is_faq:
        return expit(list_features(found.signals, query_passage) @ LIST_WEIGHTS - penalties)
    is_right = expit(faq_features(found.signals, found.signals @ RANK_WEIGHTS - penalties) @ FAQ_WEIGHTS)
    return is_right * expit(topic_features(found) @ TOPIC_WEIGHTS)


def reranker_penalties(probabilities: np.ndarray, weight: float) -> np.ndarray:
    """A reranker only ever speaks against an entry, so one that calls everything similar changes nothing."""
    return weight * (max(0.5, probabilities.max()) - probabilities)


def contradicts(query: str, wording: str) -> bool:
    """Whether two canonical forms differ by a number, a negation or a name, and by little else."""
    if max(len(query), len(wording)) > _MAX_COMPARED_CHARACTERS:
        return False
    own, other = numbers(query), numbers(wording)
    has_other_number = bool(set(own) - set(other) and set(other) - set(own))
    if not (has_other_number or are_opposed(query, wording) or have_other_names(query, wording)):
        return False
    *lesser, _ = sorted((len(a) + len(b) for a, b in differing_words(query, wording))) or [0]
    shared = 2 * len(set(query) & set(wording)) / (len(set(query)) + len(set(wording)))
    return shared >= 0.5 and sum(lesser) <= _MAX_OTHER_SHARE * (len(query) + len(wording))
