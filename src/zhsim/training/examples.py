"""Pairs of texts, tokenized for training."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from datasets import Dataset

from ..io.digests import digest
from ..modeling.normalization import comparable, text_length
from ..modeling.segments import SegmentedText
from ..modeling.tokenization_zhsim import ZhsimTokenizer
from ..pipelines.inputs import Row, read_with_origins

_TEXTS_PER_BATCH = 256


@dataclass(frozen=True, slots=True)
class Text:
    number: int  # the same for texts that are equal after normalisation
    characters: int
    segments: SegmentedText

    @property
    def tokens(self) -> int:
        return sum(map(len, self.segments))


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
    def characters(self) -> int:
        """Of the longer text."""
        return max(self.first.characters, self.second.characters)

    @property
    def tokens(self) -> int:
        return self.first.tokens + self.second.tokens


class ExampleReader:
    """Tokenizes each distinct text once. `digests` has one for each Dataset that it has read."""

    def __init__(self, tokenizer: ZhsimTokenizer) -> None:
        self._tokenizer = tokenizer
        self._texts: dict[str, Text] = {}
        self._numbers: dict[str, int] = {}
        self.digests: list[str] = []

    def read(self, dataset: Dataset) -> list[Example]:
        """The examples of a reader's Dataset. A pair with no label is similar, and a single text pairs with itself."""
        columns = dataset[:]
        labels = columns.get("label", [1] * len(dataset))
        given = zip(columns["text"], columns.get("text_pair", columns["text"]), strict=True)
        pairs = list(read_with_origins(self._normalize, zip(columns["origin"], given, strict=True)))
        new = list(dict.fromkeys(text for pair in pairs for text in pair if text not in self._texts))
        for start in range(0, len(new), _TEXTS_PER_BATCH):
            texts = new[start : start + _TEXTS_PER_BATCH]
            for text, segments in zip(texts, self._tokenizer.segment(texts), strict=True):
                number = self._numbers.setdefault(comparable(text), len(self._numbers))
                self._texts[text] = Text(number, text_length(text), segments)
        examples = [Example(self._texts[a], self._texts[b], label) for (a, b), label in zip(pairs, labels, strict=True)]
        self.digests.append(digest([*new, repr([(e.first.number, e.second.number, e.label) for e in examples])]))
        return examples

    def _normalize(self, pairs: Iterable[Row]) -> Iterator[Row]:
        return (self._tokenizer.read(pair, row) for row, pair in enumerate(pairs))


def distinct_texts(examples: Iterable[Example]) -> list[Text]:
    return list({id(text): text for example in examples for text in (example.first, example.second)}.values())
