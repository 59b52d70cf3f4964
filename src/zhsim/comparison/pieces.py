"""Cuts a text into the pieces that are shown alike."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from ..modeling.sentences import Span, strip_spans

Alignment = list[dict[str, Any]]

_KEYS = (("start", "end"), ("pair_start", "pair_end"))
_MAX_COMPARED = 2000  # characters, as the comparison is quadratic
_MIN_SHARED = 0.5  # below this, two sentences are reworded, and marking each difference would mark nearly all


@dataclass(frozen=True)
class Passage:
    """A match, or a stretch that only one text has."""

    spans: dict[int, Span]  # by side
    score: float = 0

    @property
    def kind(self) -> str:
        return "alone" if len(self.spans) == 1 else "same" if self.score > 0.995 else "changed"


@dataclass(frozen=True)
class Piece:
    text: str
    passages: tuple[int, ...]  # the indices of those that hold it
    is_edit: bool  # whether it is one of the characters in which two matched sentences differ


def passages_in_order(texts: tuple[str, str], alignment: Alignment) -> list[Passage]:
    """The matches in the first text's order, each followed by what stands unmatched after it."""
    matches = [
        Passage({side: (match[start], match[end]) for side, (start, end) in enumerate(_KEYS)}, match["score"])
        for match in alignment
    ]
    placed = [*enumerate(matches), *(gap for side in (0, 1) for gap in _gaps(texts[side], matches, side))]
    return [passage for _, passage in sorted(placed, key=lambda entry: entry[0])]


def edits(texts: tuple[str, str], passage: Passage) -> tuple[list[Span], list[Span]]:
    """The spans of each text in which the two sides of a match differ."""
    if passage.kind != "changed" or any(end - start > _MAX_COMPARED for start, end in passage.spans.values()):
        return [], []
    (start, end), (pair_start, pair_end) = passage.spans.values()
    matcher = SequenceMatcher(None, texts[0][start:end], texts[1][pair_start:pair_end], autojunk=False)
    changes = [code[1:] for code in matcher.get_opcodes() if code[0] != "equal" and matcher.ratio() >= _MIN_SHARED]
    return [(start + a, start + b) for a, b, _, _ in changes], [
        (pair_start + a, pair_start + b) for _, _, a, b in changes
    ]


def cut_into_pieces(texts: tuple[str, str], passages: list[Passage]) -> list[list[Piece]]:
    """Each text whole, in order."""
    edited = [edits(texts, passage) for passage in passages]
    return [
        _cut(text, [p.spans.get(side, (0, 0)) for p in passages], [span for spans in edited for span in spans[side]])
        for side, text in enumerate(texts)
    ]


def short_of_one(value: float, digits: int) -> float:
    """So that texts which differ are not rounded to a score of 1, or to 100% matched."""
    return value if value >= 1 else min(value, 1 - 10**-digits)


def _gaps(text: str, matches: list[Passage], side: int) -> Iterator[tuple[int, Passage]]:
    """Each unmatched stretch, with the index of the match before it, or -1."""
    previous, position = -1, 0
    spans = sorted((match.spans[side], index) for index, match in enumerate(matches))
    for (start, end), index in [*spans, ((len(text), len(text)), -1)]:
        for gap in strip_spans(text, [position, max(position, start)]):
            yield previous, Passage({side: gap})
        if end > position:
            previous, position = index, end


def _cut(text: str, spans: list[Span], edit_spans: list[Span]) -> list[Piece]:
    opening, closing, edit_steps = defaultdict(set), defaultdict(set), defaultdict[int, int](int)
    for index, (start, end) in enumerate(spans):
        opening[start].add(index)
        closing[end].add(index)
    for start, end in edit_spans:
        edit_steps[start] += 1
        edit_steps[end] -= 1
    pieces, open_matches, open_edits = [], set[int](), 0
    for start, end in pairwise(sorted({0, len(text), *opening, *closing, *edit_steps})):
        open_matches = (open_matches | opening[start]) - closing[start]
        open_edits += edit_steps[start]
        pieces.append(Piece(text[start:end], tuple(sorted(open_matches)), open_edits > 0))
    return pieces
