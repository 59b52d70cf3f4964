"""Names what differs between two texts. All but `differing_words` take the forms that `canonical` gives."""

from collections import Counter
from typing import Literal

import regex
import rjieba
from rapidfuzz.distance import Levenshtein, Prefix

Contrast = Literal["number", "negation", "name"]

_NUMBER = regex.compile(r"[-+*/÷^<>≤≥(]{0,4}\d[\d.+*/÷^%<>≤≥=()-]*(?<![=(])|[二两三四五六七八九十]{2,}[百千万亿]*")
_NOT_A_COUNT = regex.compile(r"(?<![第\d.])1(?=[个些下点种款般直样起定共])")
_NEGATION = regex.compile("(?<![特区分性类级告识差个])别(?![人的墅])|[不没未勿]|无(?![线锡论])|非(?![常洲])|禁止|严禁")
_YES_OR_NO = regex.compile(r"(\p{Han}{1,2})[不没]\1|(?:不|没有?)$")  # 能不能 and 到账没有 ask, and do not deny
_OPPOSITES = """
    开启|打开|开通|启用/关闭|关掉|停用|取消  绑定/解绑|解除  登录/退出|注销  注册/注销
    安装/卸载  冻结/解冻  锁定/解锁  添加/删除  加上/减去  乘以/除以  转入/转出  上传/下载
    增加|提高|上升|上涨|调高/减少|降低|下降|下跌|调低  买入|申购/卖出|赎回  充值/提现
    存款|存钱/取款|取钱  借款|借钱/还款|还钱  进口/出口  入职/离职  结婚/离婚  阳性/阴性
    成功/失败  正确/错误  合法/违法  允许|同意/拒绝  优点|好处/缺点|坏处
    最大|最高|最多|最早|最长/最小|最低|最少|最晚|最短  大于|高于/小于|低于
"""
_SIDES = [[set(side.split("|")) for side in pair.split("/")] for pair in _OPPOSITES.split()]
_OPPOSITE = regex.compile("|".join(regex.findall(r"\w+", _OPPOSITES)))
_NAME_TAGS = ("nr", "ns", "nt", "nz", "eng")  # a person, a place, a body, a brand, and Latin letters
_MAX_COMPARED_CHARACTERS = 2000
_CONTEXT_CHARACTERS = 20


def contrast(first: str, second: str) -> Contrast | None:
    """What makes two texts say different things however alike they are, if anything does."""
    if numbers(first) != numbers(second):
        return "number"
    return "negation" if are_opposed(first, second) else "name" if have_other_names(first, second) else None


def numbers(text: str) -> tuple[str, ...]:
    """In order, and with their operators."""
    return tuple(_NUMBER.findall(_NOT_A_COUNT.sub("", text)))


def negations(text: str) -> int:
    return len(_NEGATION.findall(_YES_OR_NO.sub("", text)))


def are_opposed(first: str, second: str) -> bool:
    """Whether one denies what the other says, by a negation or by a common opposite such as 关闭 for 开启."""
    if (count := negations(first)) != negations(second):
        return True
    if count and first != second and _NEGATION.sub("", first) == _NEGATION.sub("", second):
        return _NEGATION.sub("不", first) != _NEGATION.sub("不", second)  # it has moved to another word
    own, other = set(_OPPOSITE.findall(first)), set(_OPPOSITE.findall(second))
    if own == other:
        return False
    sides_taken = ([[bool(side & words) for side in pair] for words in (own, other)] for pair in _SIDES)
    return any(any(a) and any(b) and a != b for a, b in sides_taken)


def have_other_names(first: str, second: str) -> bool:
    """Whether each names a person, place or product that the other does not, or they name them in another order."""
    own, other = ([word for word, tag in rjieba.tag(text) if tag.startswith(_NAME_TAGS)] for text in (first, second))
    if Counter(own) == Counter(other):
        return own != other and not regex.search("和|或|还是", first)
    return any(name not in second for name in own) and any(name not in first for name in other)


def differing_words(first: str, second: str) -> list[tuple[str, str]]:
    """Each stretch of `first` with what stands in its place in `second`. Long texts give their first differences."""
    start = max(0, Prefix.similarity(first, second) - _CONTEXT_CHARACTERS)
    own, other = (rjieba.cut(text[start : start + _MAX_COMPARED_CHARACTERS], False) for text in (first, second))
    found, ends = [], (0, 0)
    for block in Levenshtein.opcodes(own, other).as_matching_blocks():
        if (block.a, block.b) != ends:
            found.append(("".join(own[ends[0] : block.a]), "".join(other[ends[1] : block.b])))
        ends = block.a + block.size, block.b + block.size
    is_cut = max(len(first), len(second)) > start + _MAX_COMPARED_CHARACTERS
    return found[:-1] if is_cut and len(found) > 1 else found  # the last may be only where the two were cut
