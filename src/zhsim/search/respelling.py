"""Mends a query's homophone typos and pinyin, into words that the bank itself has."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate, pairwise, product

import numpy as np
import regex
import rjieba

from .phrases import UNIT, as_keys, pair_key, sound, unit_key

_HAN = regex.compile(r"\p{Han}")
_MAX_CHARACTERS = 60
_MAX_SYLLABLE_LETTERS = 6


def characters_by_sound(characters: set[str]) -> dict[str, list[str]]:
    by_sound = defaultdict(list)
    for character in sorted(filter(_HAN.match, characters)):
        by_sound[sound(character)].append(character)
    return dict(by_sound)


class Respeller:
    """`count_entries` gives, for term keys, how many of the bank's entries have each."""

    def __init__(self, by_sound: dict[str, list[str]], count_entries: Callable[[np.ndarray], np.ndarray]) -> None:
        self._by_sound, self._count_entries = by_sound, count_entries

    def __call__(self, text: str) -> str:
        if len(text) > _MAX_CHARACTERS:
            return text
        # The characters of a word were most likely meant.
        cuts = {0, *accumulate(map(len, rjieba.cut(text, False)))}
        units = [part for found in UNIT.finditer(text) for part in self._syllables(found)]
        letters = [text[start:end] for start, end, _ in units]
        is_open = [word is not None or {start, end} <= cuts for start, end, word in units]
        for i, ((_, end, _), (start, _, _)) in enumerate(pairwise(units)):
            if (is_open[i] or is_open[i + 1]) and not text[end:start].strip():
                options = (
                    self._by_sound.get(sound(letters[j]), []) if is_open[j] else [letters[j]] for j in (i, i + 1)
                )
                if mended := self._commonest(letters[i], letters[i + 1], list(product(*options))):
                    letters[i : i + 2], is_open[i : i + 2] = mended, (False, False)
        unread = {word for (_, _, word), letter in zip(units, letters, strict=True) if word and letter.isascii()}
        for (start, end, word), letter in reversed(list(zip(units, letters, strict=True))):
            if word not in unread:
                text = text[:start] + letter + text[end:]
        return text

    def _commonest(self, first: str, second: str, options: list[tuple[str, ...]]) -> tuple[str, ...] | None:
        """The bank's commonest spelling of two sounds, if it lacks the one that was typed."""
        own, *counts = self._count_entries(as_keys(pair_key(*pair) for pair in [(first, second), *options])).tolist()
        if own or not any(counts):
            return None
        best = options[counts.index(max(counts))]
        return best if (first + second).isascii() or first.isascii() or second.isascii() or _is_word(best) else None

    def _syllables(self, unit: re.Match[str]) -> list[tuple[int, int, re.Match[str] | None]]:
        """The spans of a unit, or of its syllables if it is pinyin, each with the word that it is part of."""
        word, whole = unit[0], [(unit.start(), unit.end(), None)]
        if not (word.isascii() and word.isalpha()) or self._count_entries(as_keys([unit_key(word)]))[0]:
            return list(whole)
        shortest: dict[int, list[int]] = {0: [0]}
        for end in range(1, len(word) + 1):
            starts = range(max(0, end - _MAX_SYLLABLE_LETTERS), end)
            if ways := [shortest[start] for start in starts if start in shortest and word[start:end] in self._by_sound]:
                shortest[end] = [*min(ways, key=len), end]
        spans = pairwise(unit.start() + end for end in shortest.get(len(word), []))
        return [(start, end, unit) for start, end in spans] or list(whole)


def _is_word(characters: tuple[str, ...]) -> bool:
    return len(rjieba.cut("".join(characters), False)) == 1
