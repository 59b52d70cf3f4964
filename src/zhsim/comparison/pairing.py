"""Gives each unit at most one partner: equal ones first, then by wording, and what is left by meaning."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex
from rapidfuzz.distance import Indel, Levenshtein
from rapidfuzz.process import cdist

from .units import Unit

type Similarity = Callable[[list[tuple[str, str]]], list[float]]

# The share of characters that two units have in common, in order. "Near" is between the same unchanged neighbours.
_NEAR_WORDING, _FAR_WORDING, _LEAST_WORDING = 0.55, 0.7, 0.4
_NEAR_MEANING, _FAR_MEANING = 0.72, 0.9  # the model's score
_NEAR_BONUS = 0.2
_SAME_LABEL = 0.9  # counts as this share
_SHORT = 10  # characters. Shorter units resemble one another by chance.
_TITLE_WEIGHT = 500  # when a sentence and a heading change places, it is the sentence that moved
_CANDIDATES, _WINDOW, _MAX_COMPARISONS = 3, 300, 2_000_000
_OPENING = 400  # characters, by which the partner of a longer unit is found
_MAX_MODEL_PAIRS, _MAX_JOINED = 3000, 40
_MAX_LCS_CELLS = 2**30  # a bit of memory each
_WORDS = regex.compile(r"[\p{Han}a-zA-Z]{2}")


@dataclass(slots=True)
class Pair:
    """Indices of units. A side has several where a sentence was split or joined."""

    old: range
    new: range
    is_moved: bool = False
    can_move: bool = True  # whether the two are alike enough to be partners wherever they stand


class _Candidate(NamedTuple):
    old: int
    new: int
    wording: float
    is_near: bool


def pair_units(old: Sequence[Unit], new: Sequence[Unit], similarity: Similarity | None) -> list[Pair]:
    """In the first document's order."""
    pairing = _Pairing(old, new)
    pairing.pair_equal_in_order()
    pairing.pair_equal_anywhere()
    pairing.pair_by_wording(_NEAR_WORDING)
    pairing.pair_by_wording(_LEAST_WORDING)
    if similarity is not None:
        pairing.pair_by_meaning(similarity)
    pairing.pair_lone_replacements()
    pairing.mark_moves()
    return [pair for pair in pairing.pairs if pair.can_move or not pair.is_moved]


def between_staying(pairs: list[Pair], old_count: int, new_count: int) -> Iterator[tuple[Pair, Pair]]:
    """Each two neighbours among the pairs that did not move. Empty ones stand for the start and the end."""
    first, last = Pair(range(0), range(0)), Pair(range(old_count, old_count), range(new_count, new_count))
    return pairwise([first, *(pair for pair in pairs if not pair.is_moved), last])


def adjoins(first: Pair, second: Pair) -> bool:
    return first.old.stop == second.old.start and first.new.stop == second.new.start


class _Pairing:
    def __init__(self, old: Sequence[Unit], new: Sequence[Unit]) -> None:
        self._old, self._new = self._sides = old, new
        self._free = set(range(len(old))), set(range(len(new)))
        self.pairs: list[Pair] = []

    def pair_equal_in_order(self) -> None:
        ids: dict[str, int] = {}
        old, new = ([ids.setdefault(unit.body, len(ids)) for unit in units] for units in self._sides)
        # The longest common subsequence matches the most, but may take the wrong copy of a sentence that is repeated.
        metrics = [Levenshtein, Indel] if len(old) * len(new) <= _MAX_LCS_CELLS else [Levenshtein]
        choices = (metric.editops(old, new).as_matching_blocks() for metric in metrics)
        i = j = 0
        for block in max(choices, key=lambda blocks: sum(block.size for block in blocks)):
            # Two clauses that swap their amounts are edited, though each now equals what the other was.
            if block.a - i == block.b - j == 1 and self._wording(i, j) >= _FAR_WORDING:
                self._add(i, j)
            for step in range(block.size):
                self._add(block.a + step, block.b + step)
            i, j = block.a + block.size, block.b + block.size

    def pair_equal_anywhere(self) -> None:
        places: tuple[dict[str, deque[int]], ...] = defaultdict(deque), defaultdict(deque)
        for units, free, found in zip(self._sides, self._free, places, strict=True):
            for index in sorted(free):
                found[units[index].body].append(index)
        for pair in list(self.pairs):
            self._follow(pair.old.start, pair.new.start)
        # The rarest go first, so that a repeated sentence travels with its neighbours.
        for body in sorted(places[0], key=lambda body: len(places[0][body]) + len(places[1][body])):
            others = (j for j in places[1][body] if j in self._free[1])
            for i, j in zip((i for i in places[0][body] if i in self._free[0]), others, strict=False):
                self._add(i, j)
                self._follow(i, j)

    def pair_by_wording(self, least: float) -> None:
        candidates = self._candidates(with_far=least == _NEAR_WORDING)
        for i, j, wording, is_near in sorted(candidates, key=lambda c: -c.wording - _NEAR_BONUS * c.is_near):
            can_move = wording >= _FAR_WORDING and self._is_long(i, j)
            if self._is_free(i, j) and (can_move or (is_near and wording >= least)):
                self._widen(self._add(i, j, can_move))

    def pair_by_meaning(self, similarity: Similarity) -> None:
        candidates = [
            candidate
            for candidate in self._candidates(with_far=True)
            if (candidate.is_near or self._is_long(*candidate[:2]))
            and _WORDS.search(self._old[candidate.old].body)
            and _WORDS.search(self._new[candidate.new].body)
        ]
        candidates = sorted(candidates, key=lambda c: (not c.is_near, -c.wording))[:_MAX_MODEL_PAIRS]
        if not candidates:
            return
        texts = [(_words(self._old[i]), _words(self._new[j])) for i, j, *_ in candidates]
        distinct = list(dict.fromkeys(texts))
        scores = map(dict(zip(distinct, similarity(distinct), strict=True)).__getitem__, texts)
        ranked = sorted(zip(scores, candidates, strict=True), key=lambda c: -c[0] - _NEAR_BONUS * c[1].is_near)
        for score, (i, j, _, is_near) in ranked:
            if self._is_free(i, j) and score >= (_NEAR_MEANING if is_near else _FAR_MEANING):
                self._widen(self._add(i, j, score >= _FAR_MEANING))

    def pair_lone_replacements(self) -> None:
        """A name, a title or a row that stands just where another stood."""
        for olds, news in self._gaps():
            if len(olds) == len(news) == 1:
                a, b = self._old[olds[0]], self._new[news[0]]
                if (a.is_row and b.is_row) or (a.is_title and b.is_title) or max(len(a.body), len(b.body)) <= _SHORT:
                    self._add(olds[0], news[0], can_move=False)

    def mark_moves(self) -> None:
        """The heaviest set of pairs that are in the same order on both sides stays, and the rest moved."""
        self.pairs.sort(key=lambda pair: pair.old.start)
        runs: list[list[Pair]] = []
        for pair in self.pairs:
            if runs and adjoins(runs[-1][-1], pair):
                runs[-1].append(pair)
            else:
                runs.append([pair])
        weights = [sum(map(self._weight, run)) for run in runs]
        staying = _heaviest_increasing([run[0].new.start for run in runs], weights)
        for index, run in enumerate(runs):
            for pair in run:
                pair.is_moved = index not in staying

    def _weight(self, pair: Pair) -> int:
        a, b = self._old[pair.old.start], self._new[pair.new.start]
        return 1 + (len(a.key) + _TITLE_WEIGHT * (a.is_title and b.is_title)) * pair.can_move

    def _add(self, i: int, j: int, can_move: bool = True) -> Pair:
        self._free[0].remove(i)
        self._free[1].remove(j)
        self.pairs.append(Pair(range(i, i + 1), range(j, j + 1), can_move=can_move))
        return self.pairs[-1]

    def _is_free(self, i: int, j: int) -> bool:
        return i in self._free[0] and j in self._free[1]

    def _is_long(self, i: int, j: int) -> bool:
        return min(len(self._old[i].body), len(self._new[j].body)) >= _SHORT

    def _wording(self, i: int, j: int) -> float:
        return Indel.normalized_similarity(self._old[i].body[:_OPENING], self._new[j].body[:_OPENING])

    def _follow(self, start: int, pair_start: int) -> None:
        for step in (1, -1):
            i, j = start + step, pair_start + step
            while self._is_free(i, j) and self._old[i].body == self._new[j].body:
                self._add(i, j)
                i, j = i + step, j + step

    def _widen(self, pair: Pair) -> None:
        """Takes in each neighbour whose words the other side holds: a sentence was split, or two were joined."""
        if self._old[pair.old.start].is_row and self._new[pair.new.start].is_row:
            return
        spans = [pair.old, pair.new]

        def distance(spans: list[range]) -> int:
            return Indel.distance(*("".join(self._sides[s][i].key for i in spans[s]) for s in (0, 1)))

        directions = deque((side, step) for side in (0, 1) for step in (1, -1))
        while directions and sum(map(len, spans)) < _MAX_JOINED:
            side, step = directions.popleft()
            index = spans[side].stop if step == 1 else spans[side].start - 1
            if index in self._free[side]:
                wider = spans.copy()
                wider[side] = range(min(index, spans[side].start), max(index + 1, spans[side].stop))
                if distance(spans) - distance(wider) >= 0.4 * len(self._sides[side][index].key):
                    spans = wider
                    self._free[side].remove(index)
                    directions.append((side, step))
        pair.old, pair.new = spans

    def _gaps(self) -> Iterator[tuple[list[int], list[int]]]:
        """The units without a partner between each two pairs that stayed, where both sides have some."""
        self.mark_moves()
        for a, b in between_staying(self.pairs, len(self._old), len(self._new)):
            olds = [i for i in range(a.old.stop, b.old.start) if i in self._free[0]]
            if olds and (news := [j for j in range(a.new.stop, b.new.start) if j in self._free[1]]):
                yield olds, news

    def _candidates(self, with_far: bool) -> list[_Candidate]:
        groups = [(olds, news, True) for olds, news in self._gaps()]
        if with_far and all(self._free):
            groups.append((sorted(self._free[0]), sorted(self._free[1]), False))
        return [
            _Candidate(i, j, wording, is_near)
            for olds, news, is_near in groups
            for i, j, wording in self._nearest(olds, news, is_near)
        ]

    def _nearest(self, olds: list[int], news: list[int], is_near: bool) -> Iterator[tuple[int, int, float]]:
        """The few most like each. Among thousands, only those at about the same depth are tried."""
        window = _WINDOW if len(olds) * len(news) > _MAX_COMPARISONS else max(len(olds), len(news))
        for start in range(0, len(olds), window):
            left, right = (edge * len(news) // len(olds) for edge in (start, start + window))
            rows, columns = olds[start : start + window], news[max(0, left - window) : right + window]
            units = [self._old[i] for i in rows], [self._new[j] for j in columns]
            bodies = ([unit.body[:_OPENING] for unit in side] for side in units)
            wording = cdist(*bodies, scorer=Indel.normalized_similarity, dtype=np.float64)
            for row, column in _same_label(*units) if is_near else ():
                wording[row, column] = max(wording[row, column], _SAME_LABEL)
            # Of several that are equally alike, the one at the same depth.
            wording -= 1e-9 * abs(np.arange(len(columns)) - np.arange(len(rows))[:, None] - min(left, window))
            count = min(_CANDIDATES, len(columns))
            for row, best in enumerate(np.argpartition(-wording, count - 1)[:, :count].tolist()):
                yield from ((rows[row], columns[column], float(wording[row, column])) for column in best)


def _same_label(old: Iterable[Unit], new: Iterable[Unit]) -> Iterator[tuple[int, int]]:
    """Rows with the same first cell, and lines that open alike before a colon, where each side has just one."""
    found: tuple[dict[str, list[int]], ...] = defaultdict(list), defaultdict(list)
    for units, places in zip((old, new), found, strict=True):
        for index, unit in enumerate(units):
            if unit.is_row:
                places[next((cell.text for cell in unit.block.cells[bool(unit.number) :]), "")].append(index)
            elif ":" in unit.body[:_SHORT]:
                places[unit.body.partition(":")[0]].append(index)
    for label, olds in found[0].items():
        if label and not label.isdecimal() and len(olds) == len(found[1][label]) == 1:
            yield olds[0], found[1][label][0]


def _words(unit: Unit) -> str:
    return unit.text[len(unit.number) :].strip()[:_OPENING]


def _heaviest_increasing(values: list[int], weights: list[int]) -> set[int]:
    """The indices of the increasing subsequence with the greatest weight, by a Fenwick tree of prefix maxima."""
    ranks = {value: rank for rank, value in enumerate(sorted(values), 1)}
    tree, before, best = [(0, -1)] * (len(values) + 1), [], (0, -1)
    for index, (value, weight) in enumerate(zip(values, weights, strict=True)):
        previous, node = (0, -1), ranks[value] - 1
        while node:
            previous, node = max(previous, tree[node]), node & (node - 1)
        before.append(previous[1])
        own, node = (previous[0] + weight, index), ranks[value]
        best = max(best, own)
        while node < len(tree):
            tree[node], node = max(tree[node], own), node + (node & -node)
    chosen, index = set(), best[1]
    while index >= 0:
        chosen.add(index)
        index = before[index]
    return chosen
