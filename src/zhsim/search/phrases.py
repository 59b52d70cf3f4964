"""A question as the index reads it: the words that are encoded, and the terms that are counted."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, starmap
from typing import cast
from zlib import crc32

import numpy as np
from pypinyin import lazy_pinyin
from xxhash import xxh3_64_intdigest

from ..modeling.normalization import comparable
from ..wording.phrasing import canonical, without_courtesies

UNIT = re.compile(r"[a-z]+|\d+|[^\W_]")  # a Chinese character, a Latin word or a number
# A term's key ends in its kind: a unit, two units, or the sounds of two.
KIND_WEIGHTS = np.array([1, 0.5, 0.25, 0], np.float32)
_MAX_QUESTION_CHARACTERS = 200
_QUESTION_WORDS = (
    "可以 能不能 怎么办 怎么样 如何 是什么时候 为什么 在哪里 哪些 有没有 多少 需要 我想 我要 你们 一下 吗 的 了"
)


@dataclass(frozen=True, slots=True)
class Phrase:
    text: str  # with no greeting
    canonical: str
    key: int  # equal for texts that are equal after normalisation
    terms: Counter[int]

    @classmethod
    def of(cls, normalized: str) -> Phrase:
        text = form = comparable(normalized)
        key = hash_text(text)
        if len(text) <= _MAX_QUESTION_CHARACTERS:
            text, form = without_courtesies(text), canonical(text)
        return cls(text, form, key, _count_terms(text))


@cache
def question_word_keys() -> np.ndarray:
    return np.unique(as_keys(key for word in _QUESTION_WORDS.split() for key in _count_terms(word)))


def _count_terms(text: str) -> Counter[int]:
    units = UNIT.findall(text)
    sounds = map(" ".join, pairwise(map(sound, units)))
    return Counter([*map(unit_key, units), *starmap(pair_key, pairwise(units)), *(_key(both, 2) for both in sounds)])


def hash_text(text: str) -> int:
    """A positive int64."""
    return xxh3_64_intdigest(text.encode(errors="surrogatepass")) >> 1 | 1


@cache
def _character_sound(character: str) -> str:
    return cast(str, lazy_pinyin(character)[0])


def sound(unit: str) -> str:
    return _character_sound(unit) if len(unit) == 1 else unit


def unit_key(unit: str) -> int:
    return _key(unit, 0)


def pair_key(first: str, second: str) -> int:
    return _key(f"{first} {second}", 1)


def _key(term: str, kind: int) -> int:
    return crc32(term.encode()) & ~3 | kind


def as_keys(keys: Iterable[int]) -> np.ndarray:
    return np.fromiter(keys, np.uint32)
