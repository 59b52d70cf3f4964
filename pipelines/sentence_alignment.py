"""Finds the sentences of two texts that match: copied, edited, reworded, or one within the other.

Matches that chance cannot explain are anchors. Their neighbours then need less evidence, as passages move whole.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

import torch

from ..modeling.normalization import comparable
from ..modeling.sentences import Span

_ANCHOR_LETTERS = 12  # shorter sentences, such as headings and greetings, recur by chance
_ANCHOR_OVERLAP, _ANCHOR_CONTAINMENT = 0.6, 0.75
_NEIGHBOUR_OVERLAP, _NEIGHBOUR_COSINE = 0.35, 0.7
_RUN_COSINE = 0.75  # for two sentences in a row
_SHINGLE_LETTERS = 4
_MAX_SHARERS = 16  # a shingle that more sentences share says little, and would make the search quadratic
_CANDIDATES = 3
_CHANGED = 0.99  # only equal sentences score above this
_CELLS_PER_BATCH = 2**24


@dataclass
class Sentence:
    span: Span
    normalized: str

    @cached_property
    def letters(self) -> str:
        """Without white space and punctuation, unless that is all there is."""
        return "".join(filter(str.isalnum, self.normalized)) or self.normalized.strip()

    def grams(self, size: int) -> set[str]:
        return {self.letters[start : start + size] for start in range(max(1, len(self.letters) - size + 1))}


@dataclass(frozen=True)
class Link:
    """Sentence `i` of the first text against sentence `j` of the second."""

    i: int
    j: int
    cosine: float
    overlap: float  # Dice's coefficient, of character bigrams
    containment: float  # the share of the shorter one's bigrams that the longer one has
    is_equal: bool

    @property
    def score(self) -> float:
        return 1.0 if self.is_equal else min(_CHANGED, (max(self.cosine, 0) + self.overlap) / 2)

    @property
    def is_part(self) -> bool:
        return self.containment >= _ANCHOR_CONTAINMENT and self.overlap < self.containment - 0.1


class SentenceAligner:
    """`vectors` holds a `[sentences, size]` tensor of unit vectors for each text."""

    def __init__(self, first: list[Sentence], second: list[Sentence], vectors: list[torch.Tensor]) -> None:
        self._sides = (first, second)
        self._vectors = vectors
        self._rows = [side.cpu().numpy() for side in vectors]
        self._links: list[Link] = []
        self._matched: tuple[dict[int, Link], dict[int, Link]] = ({}, {})

    def align(self) -> list[Link]:
        """A sentence is in several links only where it is repeated, split or joined in the other text."""
        for anchor in sorted(self._anchors(), key=lambda link: (-link.score, -self._letters(link), link.i, link.j)):
            if self._add(anchor):
                self._follow(anchor, equal_only=True)  # so that a repeated sentence is paired with its copy in context
        for link in list(self._links):
            self._follow(link, equal_only=False)
        return sorted(self._links, key=lambda link: (link.i, link.j))

    def _anchors(self) -> Iterator[Link]:
        first, second = self._sides
        min_letters = min(_ANCHOR_LETTERS, *(max(len(s.letters) for s in side) for side in self._sides))
        # The more pairs there are to choose from, the higher the best cosine that chance gives.
        min_cosine = min(0.65 + 0.03 * math.log(len(first) * len(second)), 0.93)
        # A repeated sentence is compared once, at its first place.
        rows, columns = map(_first_occurrences, self._sides)
        found = mutual_nearest(self._vectors[0][rows], self._vectors[1][columns])
        nearest = {(rows[i], columns[j]): cosine for i, j, cosine in found}
        by_letters = {*_sharing_letters(first, second), *((i, j) for j, i in _sharing_letters(second, first))}
        for i, j in by_letters | nearest.keys():
            link, cosine = self._link(i, j), nearest.get((i, j), 0)
            is_copied = link.overlap >= _ANCHOR_OVERLAP or link.containment >= _ANCHOR_CONTAINMENT
            is_in_run = any(min(cosine, nearest.get((i + s, j + s), 0)) >= _RUN_COSINE for s in (-1, 1))
            is_reworded = cosine >= min_cosine or is_in_run
            if (is_copied or is_reworded) and self._letters(link) >= min_letters:
                yield link

    def _follow(self, start: Link, equal_only: bool) -> None:
        """Extend a match forwards and backwards while the neighbours match, or are its other parts."""
        for step in (1, -1):
            last: Link | None = start
            while last is not None:
                moves = [(1, 1)] if equal_only else [(1, 1), (1, 0), (0, 1)]
                places = [(last.i + down * step, last.j + across * step) for down, across in moves]
                links = (self._link(i, j) for i, j in places if self._is_open(i, j))
                last = next((link for link in links if self._continues(link, equal_only) and self._add(link)), None)

    def _is_open(self, i: int, j: int) -> bool:
        is_inside = 0 <= i < len(self._sides[0]) and 0 <= j < len(self._sides[1])
        return is_inside and not (i in self._matched[0] and j in self._matched[1])

    def _continues(self, link: Link, equal_only: bool) -> bool:
        if equal_only:
            return link.is_equal
        if link.i in self._matched[0] or link.j in self._matched[1]:
            return link.is_part
        return link.is_part or link.overlap >= _NEIGHBOUR_OVERLAP or link.cosine >= _NEIGHBOUR_COSINE

    def _add(self, link: Link) -> bool:
        rivals = [side[index] for side, index in zip(self._matched, (link.i, link.j), strict=True) if index in side]
        if len(rivals) == 2 or (rivals and not (link.is_equal or (link.is_part and not rivals[0].is_equal))):
            return False
        self._links.append(link)
        self._matched[0].setdefault(link.i, link)
        self._matched[1].setdefault(link.j, link)
        return True

    def _link(self, i: int, j: int) -> Link:
        first, second = self._sides[0][i], self._sides[1][j]
        own, other = first.grams(2), second.grams(2)
        shared = len(own & other)
        return Link(
            i,
            j,
            cosine=float(self._rows[0][i] @ self._rows[1][j]),
            overlap=2 * shared / (len(own) + len(other)),
            containment=shared / min(len(own), len(other)),
            is_equal=_unwrapped(first.normalized) == _unwrapped(second.normalized),
        )

    def _letters(self, link: Link) -> int:
        return min(len(self._sides[0][link.i].letters), len(self._sides[1][link.j].letters))


def part_of(longer: str, shorter: str) -> Span:
    """The span of `longer` that `shorter` stands for."""
    blocks = SequenceMatcher(None, longer, shorter, autojunk=False).get_matching_blocks()
    # A stray character or two in common, far from the rest, must not stretch the span.
    blocks = [block for block in blocks if block.size >= min(3, max(block.size for block in blocks))]
    return (blocks[0].a, blocks[-1].a + blocks[-1].size) if blocks[0].size else (0, len(longer))


def _first_occurrences(sentences: list[Sentence]) -> list[int]:
    return sorted({sentence.normalized: i for i, sentence in reversed(list(enumerate(sentences)))}.values())


def _sharing_letters(sentences: list[Sentence], others: list[Sentence]) -> Iterator[tuple[int, int]]:
    """For each sentence, an equal one among `others`, or else the few that share the most runs of letters with it."""
    equal = {other.letters: j for j, other in reversed(list(enumerate(others)))}
    sharers = defaultdict(list)
    for j in equal.values():
        for shingle in others[j].grams(_SHINGLE_LETTERS):
            sharers[shingle].append(j)
    for i, sentence in enumerate(sentences):
        if sentence.letters in equal:
            yield i, equal[sentence.letters]
            continue
        groups = (sharers.get(shingle, ()) for shingle in sentence.grams(_SHINGLE_LETTERS))
        votes = Counter(j for group in groups if len(group) <= _MAX_SHARERS for j in group)
        yield from ((i, j) for j in sorted(votes, key=lambda j: (-votes[j], j))[:_CANDIDATES])


def _unwrapped(normalized: str) -> str:
    """A line break within a sentence is layout, not a change."""
    return comparable(normalized.replace("\n", ""))


def mutual_nearest(first: torch.Tensor, second: torch.Tensor) -> list[tuple[int, int, float]]:
    """The pairs of rows that are each other's nearest, with their cosine."""
    best, nearest = [], []
    column_best = second.new_full([len(second)], -torch.inf)
    column_nearest = torch.zeros_like(column_best, dtype=torch.long)
    step = max(1, _CELLS_PER_BATCH // len(second))
    for start in range(0, len(first), step):
        cosines = first[start : start + step] @ second.T
        (row_values, columns), (column_values, rows) = cosines.max(1), cosines.max(0)
        best += row_values.tolist()
        nearest += columns.tolist()
        column_nearest = torch.where(column_values > column_best, rows + start, column_nearest)
        column_best = torch.maximum(column_best, column_values)
    backwards = column_nearest.tolist()
    return [(row, column, best[row]) for row, column in enumerate(nearest) if backwards[column] == row]
