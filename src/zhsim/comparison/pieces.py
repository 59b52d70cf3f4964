"""Cuts a text into the pieces that are shown alike."""

from collections import defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from ..modeling.sentences import Span

Alignment = list[dict[str, Any]]

_KEYS = (("start", "end"), ("pair_start", "pair_end"))
_MOST_COMPARED = 2000  # characters, as the comparison is quadratic
_LEAST_SHARED = 0.5  # below this, two sentences are reworded, and marking each difference would mark nearly all


@dataclass(frozen=True)
class Piece:
    text: str
    matches: tuple[int, ...]  # the indices of the alignment's entries that hold it
    is_edit: bool  # whether it is one of the characters in which two matched sentences differ


def span_of(match: dict[str, Any], side: int) -> Span:
    return match[_KEYS[side][0]], match[_KEYS[side][1]]


def is_same(match: dict[str, Any]) -> bool:
    return match["score"] > 0.995


def edits(texts: tuple[str, str], match: dict[str, Any]) -> tuple[list[Span], list[Span]]:
    """The spans of each text in which the two sides of a match differ."""
    (start, end), (pair_start, pair_end) = span_of(match, 0), span_of(match, 1)
    if is_same(match) or max(end - start, pair_end - pair_start) > _MOST_COMPARED:
        return [], []
    matcher = SequenceMatcher(None, texts[0][start:end], texts[1][pair_start:pair_end], autojunk=False)
    changes = [code[1:] for code in matcher.get_opcodes() if code[0] != "equal" and matcher.ratio() >= _LEAST_SHARED]
    return [(start + a, start + b) for a, b, _, _ in changes], [
        (pair_start + a, pair_start + b) for _, _, a, b in changes
    ]


def cut_into_pieces(texts: tuple[str, str], alignment: Alignment) -> list[list[Piece]]:
    """Each text whole, in order."""
    edited = [edits(texts, match) for match in alignment]
    return [
        _cut(text, [span_of(match, side) for match in alignment], [span for spans in edited for span in spans[side]])
        for side, text in enumerate(texts)
    ]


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
