"""Follows chains of pairs."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def linked_groups(ends: Sequence[Hashable]) -> dict[Hashable, int]:
    """The connected group of each node, where `ends` are the ends of the edges, two at a time."""
    numbers: dict[Hashable, int] = {}
    edges = np.array([numbers.setdefault(node, len(numbers)) for node in ends]).reshape(-1, 2).T
    _, groups = connected_components(coo_array((np.ones(edges.shape[1]), edges), shape=(len(numbers),) * 2))
    return dict(zip(numbers, groups.tolist(), strict=True))
