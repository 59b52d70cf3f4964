"""Clause and page numbers: writing an automatic one, and recognising a typed one."""

import re
from functools import cache

_DIGITS = "〇一二三四五六七八九"
_CYCLES = {"ideographTraditional": "甲乙丙丁戊己庚辛壬癸", "ideographZodiac": "子丑寅卯辰巳午未申酉戌亥"}
_ENCLOSED = {  # the character for 1, and how many follow in order
    "decimalEnclosedCircle": ("①", 20),
    "decimalEnclosedCircleChinese": ("①", 20),
    "decimalEnclosedParen": ("⑴", 20),
    "decimalEnclosedFullstop": ("⒈", 20),
    "ideographEnclosedCircle": ("㈠", 10),
}
_ROMAN = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40}
_ROMAN |= {"X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}
_MAX_SPELLED = 9999

_HAN_NUMERAL = "[〇零一二三四五六七八九十百千]"
_NUMERAL = rf"(?:\d{{1,3}}|{_HAN_NUMERAL}{{1,4}})"
_UNIT = "[%％‰倍万亿千百元米吨克升天日年月个折级分秒℃°×*/+~～-]|小时|公[斤里]|平方|毫|厘|[a-zA-Z]{1,3}(?![a-zA-Z ])"
# A reference that opens a paragraph, as in 第三条规定的, is not that paragraph's own number. Nor is 1.5倍 or 一、二审.
CLAUSE_NUMBER = re.compile(
    rf"""(?: (?P<division> 第 \s* (?:\d{{1,4}} | (?:{_HAN_NUMERAL}\s*){{1,8}}) \s* (?P<level>[编章节条]|部分)
                (?:之{_HAN_NUMERAL})? (?![的第至和或及中所约规之款项、，。；,;]) [:：]? )
           | (?P<decimal> {_NUMERAL} (?:[.．]\d{{1,2}}){{1,5}} (?!\d) [.．、]? (?!\d|\s*(?:{_UNIT})) )
           | [(（] \s* (?:{_NUMERAL}|[a-zA-Z]|[ivx]{{2,5}}) \s* [)）]
           | {_NUMERAL} \s* (?: [)）] | [.．](?!\d) | 、(?!\d(?!\d)|{_HAN_NUMERAL}[审级期类、]) )
           | (?:[a-zA-Z]|[ivx]{{2,5}}|[IVX]{{2,5}}) (?: [)）、] | \.(?=\s) )
           | [①-⒛㈠-㈩] | \[\^\w+\]:?
           | (?P<bullet> [•·●◆▪◦‣➢\uf0b7\uf0a7\uf06c\uf06e\uf075\uf0d8] | [-*](?=\s+[^\s\d]) )
        ) \s*""",
    re.VERBOSE,
)
PAGE_NUMBER = re.compile(
    rf"""(?:共 \s* \d+ \s* 页 [\s,，/]*)? 第 \s* {_NUMERAL} \s* 页 (?:[\s,，/(（]* 共 \s* \d+ \s* 页 [)）]?)?
       | [Pp]age \s* \d+ (?:\s* (?:of|/) \s* \d+)?
       | (?<!\S) (?: [-—–] \s* \d{{1,4}} \s* [-—–] | \d{{1,4}} \s* / \s* \d{{1,4}}
                  | (?P<bare> \d{{1,4}} | [ivx]{{1,5}} | [IVX]{{1,5}} ) ) (?!\S)""",
    re.VERBOSE,
)


def format_number(value: int, style: str) -> str:
    """`value` in one of the number formats of Office Open XML. An unknown format gives digits."""
    if style == "none":
        return ""
    if not 0 < value <= _MAX_SPELLED:
        return str(value)
    if style in _CYCLES and value <= len(_CYCLES[style]):
        return _CYCLES[style][value - 1]
    if style in _ENCLOSED and value <= _ENCLOSED[style][1]:
        return chr(ord(_ENCLOSED[style][0]) + value - 1)
    if style.endswith(("Letter", "Roman")):
        repeats, letter = divmod(value - 1, 26)
        text = _roman(value) if style.endswith("Roman") else chr(ord("A") + letter) * (repeats + 1)
        return text.lower() if style.startswith("lower") else text
    if "Counting" in style:
        return re.sub("^一十", "十", _counted(value, "零" + _DIGITS[1:], "十百千"))
    if "Legal" in style:
        return _counted(value, "零壹贰叁肆伍陆柒捌玖", "拾佰仟")
    if "Digital" in style:
        return "".join(_DIGITS[int(digit)] for digit in str(value))
    return f"{value:02}" if style == "decimalZero" else str(value)


def last_value(number: str) -> int | None:
    """What a typed number counts: 12 for 第十二条, and 3 for 4.3."""
    numerals = re.findall(rf"\d+|{_HAN_NUMERAL}+", number)
    return None if not numerals else int(numerals[-1]) if numerals[-1].isdecimal() else _values().get(numerals[-1])


def number_style(number: str) -> str:
    """The same for all the numbers of one list."""
    for pattern, first in ((f"{_HAN_NUMERAL}+", "一"), (r"\d+", "1"), ("[a-z]+", "a"), ("[A-Z]+", "A"), ("[①-⑳]", "①")):
        number = re.sub(pattern, first, number)
    return re.sub(r"\s|之一|[:：.．、]\s*$", "", number)


@cache
def _values() -> dict[str, int]:
    return {format_number(value, "chineseCounting"): value for value in range(1, 2000)}


def _counted(value: int, digits: str, units: str) -> str:
    places = zip(str(value)[::-1], ("", *units), strict=False)
    parts = [digits[int(digit)] + (unit if digit != "0" else "") for digit, unit in places]
    return re.sub("零+", "零", "".join(reversed(parts))).rstrip("零")


def _roman(value: int) -> str:
    text = ""
    for letters, worth in _ROMAN.items():
        count, value = divmod(value, worth)
        text += letters * count
    return text
