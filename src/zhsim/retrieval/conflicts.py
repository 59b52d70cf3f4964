"""Tells apart the questions that a cosine cannot: those with other numbers, and those that negate each other."""

import re
from dataclasses import dataclass
from decimal import Decimal

_MOST_CHARACTERS = 200  # two versions of a document are duplicates, whatever number was changed
_ITEM_NUMBER = re.compile(r"^\s*(第\d+题|q\d+|\(\d+\)|\d+[)、]|\d+\.(?!\d))")
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_NEGATION = re.compile("没有|[不没无非未]")
_YES_OR_NO = re.compile(r"(\w)[不没]\1|(?:不|没有?)\W*$")  # 能不能 and 到账没有 ask, and do not deny


@dataclass(frozen=True, slots=True)
class Particulars:
    numbers: frozenset[Decimal] = frozenset()
    affirmed: str = ""  # its letters and digits, without the negations
    is_negated: bool = False

    @classmethod
    def of(cls, normalized: str) -> Particulars:
        if len(normalized) > _MOST_CHARACTERS:
            return cls()
        text = _ITEM_NUMBER.sub("", normalized)
        numbers = frozenset(Decimal(number.replace(",", "")) for number in _NUMBER.findall(text))
        affirmed, negations = _NEGATION.subn("", _YES_OR_NO.sub(r"\1", text).replace("错误", "不正确"))
        return cls(numbers, re.sub(r"[\W有]", "", affirmed), negations % 2 == 1)

    def conflict_with(self, other: Particulars) -> bool:
        """Whether each has a number that the other lacks, or they differ by a negation alone."""
        has_other_numbers = bool(self.numbers - other.numbers and other.numbers - self.numbers)
        return has_other_numbers or (self.affirmed == other.affirmed and self.is_negated != other.is_negated)
