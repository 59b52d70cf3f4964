"""Folds case, width and traditional characters, by a table that is saved with the tokenizer, and drops idle spaces."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

import regex

from .shared_characters import RULES, SHARED_CHARACTER, convert_shared_characters

_CHINESE = r"[\p{Han}。、《》〈〉「」『』【】〔〕]"
# Chinese needs no spaces, so those within a line come from a PDF, a word segmenter or a habit of typing.
_IDLE_SPACES = regex.compile(rf"(?<={_CHINESE}) ++(?=\S)|(?<=\S) ++(?={_CHINESE})")
# Radicals and compatibility ideographs are folded too, and are no sign of traditional text.
_UNIFIED_IDEOGRAPH = regex.compile(r"\p{Unified_Ideograph}")


class Normalizer:
    """Applies a character table, drops the spaces beside Chinese characters, and converts the shared characters.

    Args:
        characters: Maps a character to its replacement, which may be empty or several characters long.
    """

    def __init__(self, characters: dict[str, str]) -> None:
        self.characters = {old: new for old, new in characters.items() if old not in RULES}
        self._table = str.maketrans(self.characters)
        traditional = {ord(old) for old in _UNIFIED_IDEOGRAPH.findall("".join(self.characters))}
        self._table_keeping_traditional = {old: new for old, new in self._table.items() if old not in traditional}

    def __call__(self, text: str) -> str:
        folded = _without_idle_spaces(_fold(text, self._table))
        if not SHARED_CHARACTER.search(folded):
            return folded
        return convert_shared_characters(folded, _without_idle_spaces(_fold(text, self._table_keeping_traditional)))

    def original_offsets(self, text: str, offsets: Iterable[int]) -> list[int]:
        """For each offset into the normalised `text`, the offset of the character that it came from."""
        lengths = [len(self.characters.get(character, character)) for character in text]
        for line_end in re.finditer("\r\n", text):
            lengths[line_end.start()] = 0
        folded_ends = list(accumulate(lengths))
        for spaces in _IDLE_SPACES.finditer(_fold(text, self._table)):
            for offset in range(*spaces.span()):
                lengths[bisect_right(folded_ends, offset)] -= 1
        ends = list(accumulate(lengths))
        return [bisect_right(ends, offset) for offset in offsets]


def _fold(text: str, table: dict[int, str]) -> str:
    return text.replace("\r\n", "\n").translate(table)


def _without_idle_spaces(text: str) -> str:
    return _IDLE_SPACES.sub("", text) if " " in text else text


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
    return _without_idle_spaces(" ".join(unicodedata.normalize("NFC", normalized).split()))


def text_length(normalized: str) -> int:
    """The length that every decision goes by. Texts that count as equal have the same."""
    return len(comparable(normalized))
