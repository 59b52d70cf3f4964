"""The words in which an edited sentence differs, and which of them a reviewer wants first."""

from typing import Literal, NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

from .units import fold

type Span = tuple[int, int]
type Flag = Literal["amount", "date", "number", "negation", "obligation", "party"]

FLAGS: tuple[Flag, ...] = ("amount", "date", "number", "negation", "obligation", "party")

_MAX_EDITS = 4000  # a cell with more is marked whole, as finding them takes quadratic time
_HAN_DIGIT = "[〇零一二两三四五六七八九十百千万亿壹贰叁肆伍陆柒捌玖拾佰仟]"
_DIGITS = r"\d+(?:[,，.．]\d+)*[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]*"
_NUMBER = rf"(?:{_DIGITS}\ ?[万亿千百]*|{_HAN_DIGIT}{{1,24}})"
# Each of these is compared whole, so that 1,280,000 against 1,380,000 is not shown as a 2 against a 3.
_TOKEN = regex.compile(
    rf"""\[\^\w+\] | ~~[^~]{{1,200}}~~
       | (?P<amount> [¥￥$€£] \ ? {_NUMBER} 元? | (?: {_NUMBER} \ ? (?:[美欧港日]?[元圆]|[角]) )+ )
       | (?P<date> \d{{4}} [-/.] \d\d? [-/.] \d\d?
                 | (?: (?:{_NUMBER}|半) \ ? 个? (?:工作日|自然日|周年|小时|分钟|季度|[年月日天周]) )+ )
       | (?P<number> [百千万]分之{_NUMBER}
                   | (?:(?<![a-zA-Z\d])[-−])? {_DIGITS} (?:\ ?[%％‰]|[万亿]|\ ?[a-zA-Zμ]{{1,3}}(?![a-zA-Z]))?
                   | {_HAN_DIGIT}{{2,24}} | (?<=第){_HAN_DIGIT}
                   | {_HAN_DIGIT}(?=[倍份次名人台件套项期个成折吨米类级笔]) )
       | (?P<negation> 不得|不能|不可以?|不应当?|不予|无权|无需|无须|没有|禁止|严禁|除外|[不未无非勿否免]
                     | (?i:\b(?:not|no|never|neither|nor|without|cannot)\b) )
       | (?P<obligation> 应当|应该|必须|可以|有权|(?<![相对供响适反效])应(?![用急])|须|(?<![许认])可(?![能靠行])
                       | (?i:\b(?:shall|must|may|should)\b) )
       | (?P<party> [甲乙丙丁买卖供需双各对]方|第三[方人] | [原被]告|用人单位|劳动者
                  | (?:[出承]租|出卖|买受|[委受]托|[发承]包|[转受]让|[借贷]款|出借|保证|债[权务]|投保|保险)[人方] )
       | [a-zA-Zａ-ｚＡ-Ｚ\xad]+ | \S\p{{M}}*""",
    regex.VERBOSE,
)
_REST_OF_NAME = regex.compile(r"[\p{Han}（）()]{0,12}?(?:有限|股份|责任)公司")
_NAMES_PARTY = regex.compile(r"[\p{Han}]{1,3}[方人](?:[（(]\w{1,8}[）)])?[:：]")


class Difference(NamedTuple):
    """Spans of the two texts, of which one may be empty."""

    old: Span
    new: Span
    flags: frozenset[Flag]


def differences(old: str, new: str, numbers: tuple[str, str]) -> list[Difference]:
    """`numbers` are the clauses' own. They are no part of what the sentences say."""
    sides = [
        [token for token in _TOKEN.finditer(text, len(number)) if fold(token[0])]
        for text, number in zip((old, new), numbers, strict=True)
    ]
    ids: dict[str, int] = {}
    codes, pair_codes = ([ids.setdefault(fold(token[0]), len(ids)) for token in tokens] for tokens in sides)
    if Levenshtein.distance(codes, pair_codes, score_cutoff=_MAX_EDITS) > _MAX_EDITS:
        return [Difference((0, len(old)), (0, len(new)), frozenset())]
    stretches: list[list[int]] = []
    for tag, i, end, j, pair_end in Levenshtein.opcodes(codes, pair_codes, score_hint=64).as_list():
        if tag == "equal":
            continue
        # One character in common, between two differences, is chance.
        between = sides[0][stretches[-1][1] : i] if stretches else None
        if between is not None and sum(len(token[0]) + bool(token.lastgroup) for token in between) <= 1:
            stretches[-1][1::2] = end, pair_end
        else:
            stretches.append([i, end, j, pair_end])
    found = []
    if fold(numbers[0]) != fold(numbers[1]):
        found.append(Difference((0, len(numbers[0].rstrip())), (0, len(numbers[1].rstrip())), frozenset()))
    for i, end, j, pair_end in stretches:
        spans = _span(sides[0], i, end, numbers[0]), _span(sides[1], j, pair_end, numbers[1])
        flags = {flag for flag in FLAGS if _of(flag, sides[0][i:end]) != _of(flag, sides[1][j:pair_end])}
        if any(_is_in_name(text, span) for text, span in zip((old, new), spans, strict=True)):
            flags.add("party")
        found.append(Difference(*spans, frozenset(flags)))
    return found


def _span(tokens: list[regex.Match[str]], start: int, end: int, number: str) -> Span:
    if start < end:
        return tokens[start].start(), tokens[end - 1].end()
    return (tokens[start - 1].end(),) * 2 if start else (len(number),) * 2


def _of(flag: Flag, tokens: list[regex.Match[str]]) -> list[str]:
    return [fold(token[0]) for token in tokens if token.lastgroup == flag]


def _is_in_name(text: str, span: Span) -> bool:
    label = _NAMES_PARTY.match(text)
    is_after_label = label is not None and label.end() <= span[0] and len(text) < label.end() + 30 and "。" not in text
    return span[0] < span[1] and (is_after_label or _REST_OF_NAME.match(text, span[1]) is not None)
