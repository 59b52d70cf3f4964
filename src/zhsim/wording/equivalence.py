"""Two texts are the same only when all that differs between them is known to be harmless."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import regex
import rjieba

from .differences import numbers
from .notation import significant_case
from .phrasing import MAX_QUESTION_CHARACTERS, canonical
from .word_order import first_verb, keeps_roles

_WHAT = "什么"
_ASKS_WHAT = regex.compile(r"[什啥哪]|那[个些种]|是\W*$")
_ASKS_DEFINITION = regex.compile(r"[^的]*(?:什么是[^的]*|是什么\W*)")
_ASKS = regex.compile(r"[么啥哪吗嘛呢何咋怎几谁否=]|多[少久]|(.)[不没]\1|[是为没有][\W_]*$|\( *\)|__")
_MAX_ORDERS = 16  # of the same characters, that a text is compared with. More would be quadratic.


class Wording(NamedTuple):
    text: str  # canonical
    case: tuple[str, ...]
    ending: str  # where it alone tells a question from a statement: 已发货？ is not 已发货。
    asks_what: bool  # which ones there are, and not what a word means

    @classmethod
    def of(cls, given: str, normalized: str) -> Wording:
        last = normalized.rstrip()[-1:]
        is_short = len(normalized) <= MAX_QUESTION_CHARACTERS
        ending = last if is_short and last in "?。" and not _ASKS.search(normalized) else ""
        asks_what = is_short and bool(_ASKS_WHAT.search(normalized)) and not _ASKS_DEFINITION.fullmatch(normalized)
        return cls(canonical(normalized), significant_case(given), ending, asks_what)

    def is_same_as(self, other: Wording) -> bool:
        if self.case != other.case or {self.ending, other.ending} == {"?", "。"}:
            return False
        if self.text == other.text:
            return True
        shorter, longer = sorted((self, other), key=lambda wording: len(wording.text))
        text = longer.text
        if len(text) > MAX_QUESTION_CHARACTERS:
            return False
        may_ask_at_its_end = shorter.asks_what and _WHAT not in shorter.text
        return any(
            sorted(form) == sorted(shorter.text)
            and numbers(form) == numbers(shorter.text)
            and (form == shorter.text or keeps_roles(form, shorter.text))
            for form in (_asked_at_the_end(text) if may_ask_at_its_end else [text])
        )


def _asked_at_the_end(text: str) -> list[str]:
    """The forms that `text` has with 是什么 at its end, which `canonical` drops.

    猫吃什么鱼 is 猫吃的鱼是什么, and 什么猫吃鱼 is 吃鱼的猫是什么.
    """
    before, _, after = text.partition(_WHAT)
    if not after or before.endswith("为") or after.startswith("时候"):
        return [text]
    noun = rjieba.cut(after, False)[0]
    fronted = before + after.removeprefix(noun) + noun
    return [fronted] if first_verb(after.removeprefix(noun)) else [fronted, before + after]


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
