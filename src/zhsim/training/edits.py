"""Edited copies of a batch's pairs, on which a teacher shows a student more than the labels do."""

import random
from dataclasses import replace

from .examples import Example, Text

_MAX_SPAN = 3


def edit_pairs(examples: list[Example], share: float) -> list[Example]:
    """Edit one text in about `share` of the pairs. It draws on `random`, which Trainer seeds and restores."""
    # No segment grows past the batch's longest, which is known to fit the model.
    room = max(len(text.segments[0]) for example in examples for text in (example.first, example.second))
    edited = []
    for example in examples:
        if random.random() < share:
            kept, changed = random.sample([example.first, example.second], 2)
            donor = random.choice([kept, random.choice(examples).first])
            example = Example(kept, _splice(changed, donor, room), example.label)
        edited.append(example)
    return edited


def _splice(text: Text, donor: Text, room: int) -> Text:
    """Put a few of `donor`'s tokens in the place of a few of `text`'s. Either span may be empty."""
    (opening, *rest), given = text.segments, donor.segments[0]
    span = _span(opening)
    kept = len(opening) - len(opening[span])
    return replace(
        text, segments=[opening[: span.start] + given[_span(given)][: room - kept] + opening[span.stop :], *rest]
    )


def _span(segment: tuple[int, ...]) -> slice:
    """It lies between the special tokens."""
    size = random.randint(0, min(_MAX_SPAN, len(segment) - 2))
    start = random.randint(1, len(segment) - 1 - size)
    return slice(start, start + size)
