"""From labelled pairs to training and dev examples."""

import hashlib
import logging
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..modeling.normalization import comparable
from ..modeling.segments import SegmentedText
from ..origins import read_with_origins
from ..pipelines.streaming import Row

logger = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 5000
_TEXTS_AT_ONCE = 256


@dataclass(frozen=True, slots=True)
class Text:
    number: int  # the same for texts that are equal after normalisation
    characters: int
    segments: SegmentedText


@dataclass(frozen=True, slots=True)
class Example:
    first: Text
    second: Text
    label: float

    @property
    def key(self) -> frozenset[int]:
        """The same for a pair in either order."""
        return frozenset((self.first.number, self.second.number))

    @property
    def tokens(self) -> int:
        return sum(map(len, self.first.segments + self.second.segments))


class ExampleReader:
    """Tokenizes each distinct text once. `digest` covers all that it has read."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._texts: dict[str, Text] = {}
        self._numbers: dict[str, int] = {}
        self.digest = hashlib.sha256()

    def read(self, dataset: Any) -> list[Example]:
        """The examples of a Dataset from `read_pairs`. With no labels, every pair is similar."""
        columns = dataset[:]
        labels = columns.get("label", [1] * len(dataset))
        given = zip(columns["text"], columns["text_pair"], strict=True)
        pairs = list(read_with_origins(self._normalize, zip(columns["origin"], given, strict=True)))
        return self._examples(pairs, labels)

    def _examples(self, pairs: list[Row], labels: list[float]) -> list[Example]:
        new = list(dict.fromkeys(text for pair in pairs for text in pair if text not in self._texts))
        for start in range(0, len(new), _TEXTS_AT_ONCE):
            texts = new[start : start + _TEXTS_AT_ONCE]
            for text, segments in zip(texts, self._tokenizer.segment(texts), strict=True):
                number = self._numbers.setdefault(comparable(text), len(self._numbers))
                self._texts[text] = Text(number, len(text), segments)
        self.digest.update("".join(new).encode())
        examples = [Example(self._texts[a], self._texts[b], label) for (a, b), label in zip(pairs, labels, strict=True)]
        self.digest.update(repr([(e.first.number, e.second.number, e.label) for e in examples]).encode())
        return examples

    def read_documents(self, dataset: Any) -> list[Example]:
        """The two halves of each text of a Dataset from `read_texts`, as a similar pair."""
        rows = zip(dataset[:]["origin"], zip(dataset[:]["text"]), strict=True)
        halves: list[Row] = []
        for (text,) in read_with_origins(self._normalize, rows):
            starts = [start for start, _ in self._tokenizer.split_sentences(text)]
            if len(starts) > 1:
                middle = starts[len(starts) // 2]
                halves.append((text[:middle], text[middle:]))
        if len(halves) < len(dataset):
            logger.warning(
                "Warning: %d texts of a single sentence have no halves, and are left out.", len(dataset) - len(halves)
            )
        if len(halves) < 2:
            raise ValueError("Training on documents needs at least two that have two sentences or more.")
        return self._examples(halves, [1] * len(halves))

    def _normalize(self, pairs: Iterable[Row]) -> Iterator[Row]:
        return (self._tokenizer.read(pair, row) for row, pair in enumerate(pairs))


def distinct_texts(examples: Iterable[Example]) -> list[Text]:
    return list({id(text): text for example in examples for text in (example.first, example.second)}.values())


def hold_out(examples: list[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Split off a tenth of the similar and of the different pairs. The copies of a pair stay together."""
    keys_by_class = defaultdict(list)
    for key, label in {example.key: example.label for example in examples}.items():
        keys_by_class[label >= 0.5].append(key)
    share, held = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(examples)), set()
    for is_similar, keys in keys_by_class.items():
        if len(keys) < 2:
            kind = "similar" if is_similar else "different"
            raise ValueError(f"There is only one {kind} pair, so none can be held out. Add pairs, or give --dev.")
        held.update(random.Random(seed).sample(keys, max(1, round(share * len(keys)))))
    return [e for e in examples if e.key not in held], [e for e in examples if e.key in held]


def warn_of_overlap(train: list[Example], dev: list[Example]) -> None:
    trained = {example.key for example in train}
    if shared := sum(example.key in trained for example in dev):
        logger.warning(
            "Warning: %s of the %s dev pairs are also training pairs, in either order. They flatter the dev figures.",
            f"{shared:,}",
            f"{len(dev):,}",
        )


def with_random_negatives(dev: list[Example], train: list[Example], seed: int) -> list[Example]:
    """Add to each similar pair one whose second text is another pair's, and is not known to be similar to the first."""
    known = {example.key for example in train + dev}
    others = random.Random(seed).choices(train + dev, k=len(dev))
    mismatched = (Example(example.first, other.second, 0) for example, other in zip(dev, others, strict=True))
    return dev + [example for example in mismatched if example.key not in known and len(example.key) == 2]
