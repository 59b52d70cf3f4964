"""Two texts are the same only when all that differs between them is known to be harmless."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import regex

from .differences import numbers
from .notation import significant_case
from .phrasing import MAX_QUESTION_CHARACTERS, canonical
from .word_order import first_verb, keeps_roles

_WHAT = "什么"
_ASKS_WHAT = regex.compile(r"[什啥哪]|是\W*$")
_ASKS = regex.compile(r"[么啥哪吗嘛呢何咋怎几谁否=]|多[少久]|(.)[不没]\1|[是为没有][\W_]*$|\( *\)|__")
_MAX_ORDERS = 16  # of the same characters, that a text is compared with. More would be quadratic.


class Wording(NamedTuple):
    text: str  # canonical
    case: tuple[str, ...]
    ending: str  # where it alone tells a question from a statement: 已发货？ is not 已发货。
    asks_what: bool

    @classmethod
    def of(cls, given: str, normalized: str) -> Wording:
        last = normalized.rstrip()[-1:]
        is_short = len(normalized) <= MAX_QUESTION_CHARACTERS
        ending = last if is_short and last in "?。" and not _ASKS.search(normalized) else ""
        return cls(canonical(normalized), significant_case(given), ending, bool(_ASKS_WHAT.search(normalized)))

    def is_same_as(self, other: Wording) -> bool:
        if self.case != other.case or {self.ending, other.ending} == {"?", "。"}:
            return False
        if self.text == other.text:
            return True
        shorter, longer = sorted((self, other), key=lambda wording: len(wording.text))
        text = longer.text
        if len(text) > MAX_QUESTION_CHARACTERS:
            return False
        # 流行什么颜色 is 流行的颜色是什么, but 猫吃什么鱼 is neither 猫吃鱼 nor 什么猫吃鱼.
        before, _, after = text.partition(_WHAT)
        is_object = after and not before.endswith("为") and not after.startswith("时候") and not first_verb(after)
        if is_object and shorter.asks_what and _WHAT not in shorter.text:
            text = before + after
        return (
            sorted(text) == sorted(shorter.text)
            and numbers(text) == numbers(shorter.text)
            and (text == shorter.text or keeps_roles(text, shorter.text))
        )


def first_equivalents(wordings: Iterable[tuple[Wording, Hashable]]) -> list[int]:
    """For each wording, the position of the first that is the same and has an equal value beside it."""
    known: dict[tuple[Wording, Hashable], int] = {}
    orders: dict[Hashable, list[tuple[Wording, int]]] = defaultdict(list)
    firsts = []
    for position, (wording, context) in enumerate(wordings):
        if (first := known.get((wording, context))) is None:
            characters = "".join(sorted(wording.text.replace(_WHAT, "")))
            rivals = orders[characters, numbers(wording.text), context]
            first = next((at for rival, at in rivals[-_MAX_ORDERS:] if wording.is_same_as(rival)), position)
            known[wording, context] = first
            if first == position:
                rivals.append((wording, position))
        firsts.append(first)
    return firsts
