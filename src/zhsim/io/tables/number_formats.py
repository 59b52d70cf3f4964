"""Shows a number as a spreadsheet does under a format code (ECMA-376, 18.8.30 and 18.8.31), in mainland China."""

import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

_MONEY = "¥#,##0{0};¥-#,##0{0}"
_BRACKETED = "#,##0{0};(#,##0{0})"
_YEAR_MONTH, _MONTH_DAY = "yyyy年m月", "m月d日"
# A workbook names these by their numbers alone.
BUILT_IN_FORMATS = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??"},
    **{14: "yyyy/m/d", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm"},
    **{21: "h:mm:ss", 22: "yyyy/m/d h:mm", 30: "m-d-yy", 31: "yyyy年m月d日", 32: "h时mm分", 33: "h时mm分ss秒"},
    **{45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0"},
    **dict.fromkeys([5, 6, 42], _MONEY.format("")) | dict.fromkeys([7, 8, 44], _MONEY.format(".00")),
    **dict.fromkeys([37, 38, 41], _BRACKETED.format("")) | dict.fromkeys([39, 40, 43], _BRACKETED.format(".00")),
    **dict.fromkeys([27, 36, 50, 52, 57], _YEAR_MONTH) | dict.fromkeys([28, 29, 51, 53, 54, 58], _MONTH_DAY),
    **dict.fromkeys([34, 55], "上午/下午h时mm分") | dict.fromkeys([35, 56], "上午/下午h时mm分ss秒"),
}

_SYSTEM_FORMATS = {"[$-f800]": "yyyy年m月d日", "[$-x-sysdate]": "yyyy年m月d日", "[$-f400]": "h:mm:ss"}
_TOKEN = re.compile(
    r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|g/通用格式|am/pm|上午/下午|e[+-]|a{3,4}|(?<=s)\.0+|y+|m+|d+|h+|s+|.',
    re.I | re.S,
)
_DATE_PART = re.compile(r"y+|m+|d+|h+|s+|a{3,4}|\[(h+|m+|s+)\]|am/pm|上午/下午|\.0+", re.I)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_FRACTION = re.compile(r"(?P<whole>[#0,]+ +)?[#0?]+/(?P<denominator>[1-9]\d*|[#0?]+)")
_GENERAL, _PLACES = ("general", "g/通用格式", "@"), ("0", "#", "?")
_NUMERALS = {"[dbnum1]": ("〇一二三四五六七八九", "十百千"), "[dbnum2]": ("零壹贰叁肆伍陆柒捌玖", "拾佰仟")}
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)
_EPOCH = datetime(1899, 12, 30)


def format_number(number: float, code: str) -> str:
    """Without the spaces that align it in its cell. Raises OverflowError for a date that no calendar has."""
    tokens, has_sign = _choose_section(_sections(code), number)
    lowered = [token.lower() for token in tokens]
    if system := next((_SYSTEM_FORMATS[token] for token in lowered if token in _SYSTEM_FORMATS), None):
        return format_number(number, system)
    numerals = next((_NUMERALS[token] for token in lowered if token in _NUMERALS), None)
    if any(map(_DATE_PART.fullmatch, tokens)):
        return _format_date(number, tokens, numerals).strip()
    text = _format_digits(Decimal(f"{abs(number):.15g}"), tokens)  # a spreadsheet keeps 15 digits
    is_negative = has_sign and number < 0 and re.search("[1-9]", text)
    if numerals and set(lowered) & set(_GENERAL):
        text = re.sub(r"(?<![.\d])\d+", lambda whole: _spell(int(whole[0]), *numerals), text)
    return ("-" if is_negative else "") + (_spell_digits(text, numerals) if numerals else text).strip()


def is_date_format(code: str) -> bool:
    return any(map(_DATE_PART.fullmatch, _sections(code)[0]))


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        sections.append([]) if token == ";" else sections[-1].append(token)
    return [section for section in sections[:3] if "@" not in section] or [["@"]]


def _choose_section(sections: list[list[str]], number: float) -> tuple[list[str], bool]:
    """The section for this number, and whether a minus sign has to be added to it."""
    conditions = [next(filter(None, map(_CONDITION.fullmatch, section)), None) for section in sections]
    if any(conditions):
        for section, condition in zip(sections, conditions, strict=True):
            if not condition or _OPERATORS.get(condition[1], operator.ne)(number, float(condition[2])):
                return section, "-" not in map(_literal, section)
        return ["@"], True
    place = 1 if number < 0 else 2 if number == 0 else 0
    return (sections[place], False) if 0 < place < len(sections) else (sections[0], True)


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency, and its locale
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in '"\\_*[':
        return token[1:-1] if token[0] == '"' else token[1] if token[0] == "\\" else ""
    return token


def _format_digits(number: Decimal, tokens: list[str]) -> str:
    places = [index for index, token in enumerate(tokens) if token in _PLACES]
    if not places:
        return "".join(f"{number:f}" if token.lower() in _GENERAL else _literal(token) for token in tokens)
    number = number.scaleb(2 * tokens.count("%"))
    bare = "".join(token if len(token) == 1 else " " if _literal(token) == " " else "\0" for token in tokens)
    if fraction := _FRACTION.search(bare):
        before, after = (
            "".join(map(_literal, part)) for part in (tokens[: fraction.start()], tokens[fraction.end() :])
        )
        return before + _format_fraction(Fraction(number), bool(fraction["whole"]), fraction["denominator"]) + after
    if (at := next((i for i, token in enumerate(tokens) if token.lower() in ("e+", "e-")), None)) is not None:
        step = max(1, len(re.findall("[0#?]", bare[:at].partition(".")[0])))
        rounded = Context(step + len(re.findall("[0#?]", bare[:at].partition(".")[2])), ROUND_HALF_UP).plus(number)
        exponent = rounded.adjusted() // step * step if number else 0
        sign = "-" if exponent < 0 else tokens[at][1].strip("-")
        mantissa = _format_digits(number.scaleb(-exponent), tokens[:at])
        return mantissa + tokens[at][0] + sign + _format_digits(Decimal(abs(exponent)), tokens[at + 1 :])
    # A comma between digits groups thousands, and one after them divides by a thousand.
    number = number.scaleb(-3 * sum(map(len, re.findall(r"(?<=[0#?]),+(?![0#?,])", bare))))
    point = bare.index(".") if "." in bare else len(bare)
    before_point, after_point = [i for i in places if i < point], [i for i in places if i > point]
    whole, _, decimals = f"{_EXACT.quantize(number, Decimal(1).scaleb(-len(after_point))):f}".partition(".")
    whole = whole.lstrip("0").zfill(bare[:point].count("0"))
    decimals = decimals.rstrip("0").ljust(bare[point:].count("0"), "0")
    shown = ["" if token in (*_PLACES, ",") else _literal(token) for token in tokens]
    for index, digit in zip(after_point, decimals, strict=False):
        shown[index] = digit
    if re.search("[0#?],+[0#?]", bare[:point]):
        whole, before_point = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole), before_point[:1]
    for index in reversed(before_point[1:]):  # from the right, and the first place takes the digits that are left
        shown[index], whole = whole[-1:], whole[:-1]
    first = before_point[0] if before_point else point
    shown[first] = whole + shown[first]
    return "".join(shown)


def _format_fraction(number: Fraction, has_whole: bool, denominator: str) -> str:
    is_fixed = denominator[0] not in _PLACES
    below = int(denominator) if is_fixed else number.limit_denominator(10 ** len(denominator) - 1).denominator
    above = round(number * below)
    whole, above = divmod(above, below) if has_whole else (0, above)
    return f"{whole or ''} {above}/{below}".strip() if above else str(whole)


def _format_date(days: float, tokens: list[str], numerals: tuple[str, str] | None) -> str:
    parts = [token.lower() for token in tokens if _DATE_PART.fullmatch(token)]
    digits = max((len(part) - 1 for part in parts if part[0] == "."), default=0)
    seconds = round(days * 86400, digits)
    # The format counts a 29 February 1900, which there was not.
    moment = _EPOCH + timedelta(days < 60, seconds)
    is_half_day = bool({"am/pm", "上午/下午"} & set(parts))
    weekday = "一二三四五六日"[moment.weekday()]
    names = {"yy": f"{moment:%y}", "y": f"{moment:%y}", "aaa": weekday, "aaaa": f"星期{weekday}"}
    names |= {"mmm": f"{moment:%b}", "mmmm": f"{moment:%B}", "mmmmm": f"{moment:%b}"[0]}
    names |= {"ddd": f"{moment:%a}", "dddd": f"{moment:%A}"}
    names |= {"am/pm": "AM" if moment.hour < 12 else "PM", "上午/下午": "上午" if moment.hour < 12 else "下午"}
    numbers = {"m": moment.month, "d": moment.day, "h": (moment.hour % 12 or 12) if is_half_day else moment.hour}
    numbers |= {"s": moment.second, "[h": int(seconds // 3600), "[m": int(seconds // 60), "[s": int(seconds)}

    def show(position: int, part: str) -> str:
        if part in names or part[0] in "y.":
            return names.get(part) or (str(moment.year) if part[0] == "y" else f".{moment:%f}"[: len(part)])
        previous, following = (["", *parts, ""][position + step].strip("[")[:1] for step in (0, 2))
        is_minute = part[0] == "m" and (previous == "h" or following == "s")
        value = moment.minute if is_minute else numbers[part[:2] if part[0] == "[" else part[0]]
        if numerals:
            return _spell(value, *numerals).replace("一十", "十", 1)
        return str(value).zfill(len(part.strip("[]")))

    shown = iter([show(position, part) for position, part in enumerate(parts)])
    text = "".join(next(shown) if _DATE_PART.fullmatch(token) else _literal(token) for token in tokens)
    return _spell_digits(text, numerals) if numerals else text


def _spell(number: int, digits: str, units: str) -> str:
    """In Chinese numerals, as an amount is read out."""
    for size, unit in ((10**8, "亿"), (10**4, "万"), (1000, units[2]), (100, units[1]), (10, units[0])):
        if number >= size:
            count, rest = divmod(number, size)
            following = (digits[0] if rest < size // 10 else "") + _spell(rest, digits, units) if rest else ""
            return _spell(count, digits, units) + unit + following
    return digits[number]


def _spell_digits(text: str, numerals: tuple[str, str]) -> str:
    return text.translate(str.maketrans("0123456789", numerals[0]))
