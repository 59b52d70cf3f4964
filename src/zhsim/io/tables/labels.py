"""Reads labels: yes or no in its many spellings, or grades."""

import math
import unicodedata
from collections.abc import Sequence

from .grid import FormattedNumber
from .number_formats import is_date_format

_SIMILAR = "true t yes y similar same match duplicate 是 对 真 相似 相同 同义 匹配 重复 一致 √ ✓"
_DIFFERENT = (
    "false f no n different dissimilar not_similar mismatch not_duplicate "
    "否 不是 错 假 不相似 不相同 不同 不同义 不匹配 不重复 不一致 × ✗"
)
_WORDS = dict.fromkeys(_SIMILAR.split(), 1.0) | dict.fromkeys(_DIFFERENT.split(), 0.0)
_WORDS |= {"對": 1.0, "錯": 0.0, "重複": 1.0, "不重複": 0.0}
_MAX_TYPOS = 0.1  # With no greater share of labels above 1, they are more likely slips than grades.


def parse_label(cell: object) -> float | None:
    """The number that a cell stands for, or None."""
    if isinstance(cell, FormattedNumber) and not is_date_format(cell.code):
        return cell.value
    text = "_".join(unicodedata.normalize("NFKC", str(cell)).casefold().split())
    if text in _WORDS:
        return _WORDS[text]
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def to_degrees(labels: Sequence[float], origins: Sequence[str], top_grade: float | None) -> list[float] | list[int]:
    """Labels from 0 (different) to 1 (similar): integers when there is nothing in between."""

    def refuse(value: float, problem: str) -> ValueError:
        return ValueError(f"{origins[labels.index(value)]}: the label is {value:g}, {problem}")

    values = set(labels)
    if values == {-1, 1}:
        return [int(label > 0) for label in labels]
    if min(values) < 0:
        raise refuse(min(values), "and a label cannot be negative. Remove the rows that have no label.")
    top = max(1, *values) if top_grade is None else top_grade
    if top <= 0:
        raise ValueError(f"The top grade must be above 0, not {top:g}.")
    if max(values) > top:
        raise refuse(max(values), f"which is above the top grade of {top:g}.")
    if top_grade is None and top > 1:
        hint = f"Use 0 (different) and 1 (similar), or pass `top_grade={top:g}` if these are grades."
        if values == {1, 2}:
            raise refuse(2, f"and either of 1 and 2 could mean similar. {hint}")
        above = sum(label > 1 for label in labels)
        if {0, 1} <= values and above <= max(1, _MAX_TYPOS * len(labels)):
            raise refuse(top, f"and nearly all others are 0 or 1. {hint}")
    bottom = 1 if min(values) == 1 and top > 1 else 0
    degrees = [(label - bottom) / (top - bottom) for label in labels]
    return list(map(int, degrees)) if set(degrees) <= {0, 1} else degrees
