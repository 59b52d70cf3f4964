"""Edited copies of a batch's pairs, on which a teacher shows a student more than the labels do."""

import random
from dataclasses import replace

from .examples import Example, Text

_MAX_SPAN = 3
_MAX_TOKENS = 128  # in a longer pair an edit says little, and could overfill a window


def edit_pairs(examples: list[Example], share: float) -> list[Example]:
    """Edit one text in about `share` of the pairs. It draws on `random`, which Trainer seeds and restores."""
    edited = []
    for example in examples:
        if example.tokens <= _MAX_TOKENS and random.random() < share:
            kept, changed = random.sample([example.first, example.second], 2)
            donor = random.choice([kept, random.choice(examples).first])
            example = Example(kept, _splice(changed, donor), example.label)
        edited.append(example)
    return edited


def _splice(text: Text, donor: Text) -> Text:
    """Put a few of `donor`'s tokens in the place of a few of `text`'s. Either span may be empty."""
    spliced, given = list(text.segments[0]), donor.segments[0]
    spliced[_span(text.segments[0])] = given[_span(given)]
    return replace(text, segments=[tuple(spliced)])


def _span(segment: tuple[int, ...]) -> slice:
    """It lies between the special tokens."""
    size = random.randint(0, min(_MAX_SPAN, len(segment) - 2))
    start = random.randint(1, len(segment) - 1 - size)
    return slice(start, start + size)
