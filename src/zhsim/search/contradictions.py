"""Tells a query that differs from a wording just by a number, a negation or a name. It takes canonical forms."""

import re
from collections.abc import Iterable

import rjieba

from ..wording.differences import are_opposed, differing_words, have_other_names, numbers

_MAX_CHARACTERS = 100
# The share of their other characters that the two must have in common. Rewordings often gain or lose a negation.
_ALIKE_BESIDE_A_NUMBER, _ALIKE_OTHERWISE = 0.6, 0.85
_NAME_TAGS = ("nr", "ns", "nt", "nz", "eng")
_NAMED_THING = "(?:银行|大学|学院|医院|公司|门店|分店|校区|省|市|县)"
_MAX_SPAN = 6
_DIGITS = re.compile(r"[\d.]+")


def contradicts(query: str, wording: str, others: Iterable[str] = ()) -> bool:
    """`others` are the entry's other wordings. If their numbers vary too, the entry holds for any number."""
    if max(len(query), len(wording)) > _MAX_CHARACTERS:
        return False
    own, other = set(numbers(query)), set(numbers(wording))
    if (
        own - other
        and other - own
        and _overlap(_DIGITS.sub("", query), _DIGITS.sub("", wording)) >= _ALIKE_BESIDE_A_NUMBER
    ):
        return all(other.issuperset(numbers(text)) for text in others)
    if _overlap(query, wording) < 1 / 3:
        return False
    if sorted(query) == sorted(wording):  # 北京到上海 and 上海到北京
        return are_opposed(query, wording) or have_other_names(query, wording)
    for first, second in differing_words(query, wording):
        rest = query.replace(first, "", 1), wording.replace(second, "", 1)
        if max(len(first), len(second)) <= min(_MAX_SPAN, len(rest[0]) + 1) and _overlap(*rest) >= _ALIKE_OTHERWISE:
            is_opposed = are_opposed(query, wording) and (
                are_opposed(f"{first}.", f"{second}.") or not are_opposed(*rest)
            )
            if is_opposed or _are_other_names(first, second, query, wording):
                return True
    return False


def _overlap(first: str, second: str) -> float:
    """Dice's coefficient."""
    return 2 * len(set(first) & set(second)) / (len(set(first)) + len(set(second)) or 1)


def _are_other_names(first: str, second: str, query: str, wording: str) -> bool:
    if min(len(first), len(second)) < 2 or first in wording or second in query or first.isascii() != second.isascii():
        return False  # wifi may be 无线网
    tags = [[tag for _, tag in rjieba.tag(words)] for words in (first, second)]
    is_name = [any(tag.startswith(_NAME_TAGS) for tag in own) for own in tags]
    if query.replace(first, second, 1) != wording:
        return all(is_name)
    # With nothing else between them, less will do: the dictionary has 华为 as a name, and 小米 as a grain.
    is_noun = all(any("n" in tag for tag in own) for own in tags)
    return is_noun and (any(is_name) or re.search(re.escape(first) + _NAMED_THING, query) is not None)
