"""From the candidates' signals to the probability that each is the right answer.

The weights are fitted by `benchmarks/faq_weights.py`, on dev tasks.
"""

import numpy as np
from scipy.special import expit

from .signals import Candidates

THRESHOLD = 0.35
RIVALS = 20
UNCHECKED_RERANKER_WEIGHT = 1.0

RANK_WEIGHTS = np.array([1.28, 2.3, 9.33, 11.86, -9.45, 8.88, -4.51, 0.03])
FAQ_WEIGHTS = np.array([-0.36, 0.32, 0.94, 0.42, -0.9, -2.12, -0.71])
TOPIC_WEIGHTS = np.array([-0.64, 4.52, 7.37, 8.25, 2.8, 1.53, -1.2])
LIST_WEIGHTS = np.array([-2.92, 5.74, -5.27, 0.1, 10.49, 4.42, -0.47, 2.13])

_MAX_MARGIN = 6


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


def list_features(found: Candidates, query_passage: float) -> np.ndarray:
    """In a plain list any number of rows may fit, so each stands alone."""
    (meaning, terms, _, _, mean, *_, passage), known_pairs = found.signals.T, found.familiarity[2]
    both, mixed = passage * query_passage, passage * (1 - query_passage)
    of_question = [mixed, mixed * meaning, mixed * terms, mixed * known_pairs]
    return np.array([np.ones(len(mean)), mean, *of_question, both, both * meaning]).T


def confidences(found: Candidates, is_faq: bool, query_passage: float, penalties: np.ndarray) -> np.ndarray:
    if not is_faq:
        return expit(list_features(found, query_passage) @ LIST_WEIGHTS - penalties)
    ranks = found.signals @ RANK_WEIGHTS - (penalties - penalties.min())
    is_right = expit(faq_features(found.signals, ranks) @ FAQ_WEIGHTS - penalties)
    return is_right * expit(topic_features(found) @ TOPIC_WEIGHTS)


def reranker_penalties(probabilities: np.ndarray, weight: float) -> np.ndarray:
    """A reranker only ever speaks against an entry, so one that calls everything similar changes nothing."""
    return weight * (max(0.5, probabilities.max()) - probabilities)
