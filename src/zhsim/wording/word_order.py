"""Tells whether two orders of the same words leave each word its role.

Nouns keep their order among themselves, so 北京到上海 is not 上海到北京, nor 牛奶巧克力 巧克力牛奶.
"""

from collections.abc import Iterator

import regex
import rjieba
from rapidfuzz.distance import Postfix, Prefix

_QUESTION_ADVERB = regex.compile("怎么|哪里|什么时候")
_ADVERBS = [regex.compile(kind) for kind in ("怎么|哪里|什么时候", "能", "现在|最近|[今明昨][天晚]|[今明去]年")]
# Each of these may stand in several places, if it is the only one of its kind.
_MOVABLE = [
    *_ADVERBS,
    *map(regex.compile, ("为什么", "好[看玩听吃喝]?", "有", "这", "(?:什么)?(?:牌子|品种|型号)", "多少钱")),
]
_DESCRIPTION = regex.compile(
    r"[1几][部款首本张]|第\d+[季部册版]|\p{Han}{2}版"
    r"|\d年级(?:[上下]册)?|[上下]册|高清|可爱|猜生肖|全集|经典|搞笑|唯美|快速|电视剧|动画片|作文|猜?字谜"
)
_NEGATED = regex.compile("[不没未别无非].?")

_CONJUNCTION = regex.compile("和|或|还是")
_SYMMETRIC = regex.compile("区别|不同|关系|1样|1起|[结离]婚|分手|厉害|[谁好或配]|还是")
_ORDERED = regex.compile("分别|依次|顺序|大小|位置|[先后比借要说买学]|道歉|表白|[前后]者")

# One who stands before a verb may be doing it: 老师怎么评价 is not 怎么评价老师.
_PERSON = regex.compile(
    "(?:[我你他她人者师生方家客长友妈爸母父孩童妇婆司们谁]|(?<!会)员|(?<!账)户|警察|宝宝|孩子|儿子|女儿)$"
)
_TWO_WAY_VERB = regex.compile(
    "[去到来回飞转寄借还送给兑赔爱帮杀骂咬打吃]|[转汇][账入出到]|兑换|评价|[看对]待|支付|投诉|赔偿|称呼"
)
_ONE_WAY_VERB = regex.compile(
    "忘|改|查|玩|摘|登[录陆]|开通|招聘|辨别|查询|申请|下载|办理|注册|出售|删除|修改|破解|鉴定|加盟|治疗|激活|设置|批发|安装"
)
_PREPOSITION = regex.compile("[从向往对比被把给用和]")


def keeps_roles(first: str, second: str) -> bool:
    """For canonical wordings with the same characters."""
    if _NEGATED.findall(first) != _NEGATED.findall(second):
        return False
    if not all(_belongs_to_one_verb(adverb, first, second) for adverb in _ADVERBS):
        return False
    is_symmetric = _SYMMETRIC.search(first) and not _ORDERED.search(first)
    asked = [_after(_QUESTION_ADVERB, text) for text in (first, second)]
    for kind in _MOVABLE:
        if len(found := kind.findall(first)) == 1 and kind.findall(second) == found:
            first, second = kind.sub("", first), kind.sub("", second)
    if first == second or (is_symmetric and _swaps_conjuncts(first, second)):
        return True
    return any(
        _DESCRIPTION.fullmatch(moved) or _is_object(passed, moved, asked)
        for blocks in _swapped_blocks(first, second)
        for moved, passed in (blocks, blocks[::-1])
    )


def first_verb(text: str) -> str | None:
    return next((word for word, tag in rjieba.tag(text, False) if tag.startswith("v")), None)


def _after(adverb: regex.Pattern[str], text: str) -> str:
    return text[found.end() :] if (found := adverb.search(text)) else ""


def _belongs_to_one_verb(adverb: regex.Pattern[str], first: str, second: str) -> bool:
    """开通花呗怎么还款 is not 怎么开通花呗还款."""
    shorter, longer = sorted((_after(adverb, first), _after(adverb, second)), key=len)
    if not shorter:
        return not longer or adverb.findall(first) != ["怎么"]
    return longer.startswith(shorter[:2]) or first_verb(shorter) == first_verb(longer)


def _swaps_conjuncts(first: str, second: str) -> bool:
    own, other = _CONJUNCTION.search(first), _CONJUNCTION.search(second)
    if not own or not other:
        return False
    for start in range(min(own.start(), other.start())):
        left, right = first[start : own.start()], second[start : other.start()]
        rest = first[own.end() + len(right) :]
        if (first[start:], second) == (left + own[0] + right + rest, first[:start] + right + own[0] + left + rest):
            return True
    return False


def _swapped_blocks(first: str, second: str) -> Iterator[tuple[str, str]]:
    """The neighbouring stretches of `first` that make `second` when they change places."""
    start = Prefix.similarity(first, second)
    end = len(first) - Postfix.similarity(first, second)
    own, other = first[start:end], second[start:end]
    return ((own[:cut], own[cut:]) for cut in range(1, len(own)) if own[cut:] + own[:cut] == other)


def _is_object(words: str, verb: str, asked: list[str]) -> bool:
    """Whether `words` are what `verb` is done to, on either side of it, as in 密码怎么改 and 怎么改密码."""
    if len(words) < 2 or _PERSON.search(words) or _PREPOSITION.match(words) or _TWO_WAY_VERB.fullmatch(verb):
        return False
    if _ONE_WAY_VERB.fullmatch(verb.removeprefix("不")) and not first_verb(words):
        return True
    if verb in asked:  # it ends the sentence, so it has no other object
        *_, (_, tag) = rjieba.tag(verb, False)
        return len(verb) <= 2 or (len(verb) <= 4 and tag.startswith("v") and not _PREPOSITION.match(verb))
    return len(verb) <= 2 and all(rest.startswith(verb) for rest in asked) and first_verb(verb) == verb
