"""Folds case, width and traditional characters, by tables that are saved with the tokenizer."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

import regex


class Normalizer:
    """Applies a character table and then a word table.

    Args:
        characters: Maps a character to its replacement, which may be empty or several characters long.
        words: Maps a word, as the character table leaves it, to a spelling of the same length.
    """

    def __init__(self, characters: dict[str, str], words: dict[str, str]) -> None:
        self.characters = characters
        self.words = words
        self._table = str.maketrans(characters)
        self._word = re.compile("|".join(map(re.escape, words)) or "(?!)")

    def __call__(self, text: str) -> str:
        folded = text.replace("\r\n", "\n").translate(self._table)
        return self._word.sub(lambda match: self.words[match[0]], folded)

    def original_offsets(self, text: str, offsets: Iterable[int]) -> list[int]:
        """For each offset into the normalised `text`, the offset of the character that it came from."""
        lengths = [len(self.characters.get(character, character)) for character in text]
        for line_end in re.finditer("\r\n", text):
            lengths[line_end.start()] = 0
        ends = list(accumulate(lengths))
        return [bisect_right(ends, offset) for offset in offsets]


def uncomposed_spans(text: str, spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """For spans of `text` in its composed form (NFC), the same spans of `text` itself."""
    if unicodedata.is_normalized("NFC", text):
        return list(spans)
    sources = [
        cluster.span() for cluster in regex.finditer(r"\X", text) for _ in unicodedata.normalize("NFC", cluster[0])
    ]
    sources.append((len(text), len(text)))
    return [(sources[start][0], sources[end - 1][1] if end > start else sources[start][0]) for start, end in spans]


@lru_cache(maxsize=4)  # one long text may be in every pair
def comparable(normalized: str) -> str:
    """Equal for normalised texts that differ only in the amount of white space or in how accents are composed."""
    return " ".join(unicodedata.normalize("NFC", normalized).split())
