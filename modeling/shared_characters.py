"""Characters that simplified text uses in its own right, and that traditional text uses for another one.

著 is 着 in 看著, and itself in 著作 and 鲁迅著. So no table of characters can convert it, and a table of words alone
would match across word boundaries, as 家俱 does in 国家俱乐部. Each stays, unless the text around is traditional.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

_EVIDENCE_REACH = 16  # characters on each side


@dataclass(frozen=True)
class Rule:
    """Words are patterns, parted by spaces, on text whose other characters are simplified already.

    Args:
        replacement: What the character stands for in traditional text.
        kept: The words in which it stays, whatever else matches.
        converted: The words that only traditional text has.
        near_traditional: The words in which it is converted when a traditional character is near. None is all.
    """

    replacement: str
    kept: str = ""
    converted: str = ""
    near_traditional: str | None = None


RULES = {
    "著": Rule(
        "着",
        kept="著[名作称述书者录译] [显名原编专论巨土卓昭拙合译遗]著",
        converted="[看跟接拿睡活沿放坐站躺穿趁]著 等著[你我他她] 著[急想迷火手陆]",
    ),
    "乾": Rule(
        "干",
        kept="乾[隆坤嘉陵县卦] 乾清宫 [萧承]乾",
        converted="乾[燥杯脆洗旱枯爽咳净] [烘晾吹擦晒速肉饼很太不]乾",
    ),
    "瞭": Rule("了", kept="瞭[望哨]", converted="瞭[解如若] 明瞭"),
    "徵": Rule("征", kept="[魏变角]徵 徵羽", converted="徵[收求信召才集兆] [特象]徵"),
    "於": Rule("于", kept="於[菟潜陵] 樊於期", converted=r"\w於 於是"),  # a surname starts its phrase
    "夥": Rule("伙", kept="[甚颇]夥", converted="夥[伴计] [合同大]夥"),
    "吒": Rule("咤", kept="[哪金木]吒", converted="叱吒"),
    "薹": Rule("苔", near_traditional=""),
    "袷": Rule("夹", kept="袷袢"),
    "钜": Rule("巨", converted="钜[额大款]"),
    "甦": Rule("苏", converted="甦醒 复甦"),
    "昇": Rule("升", kept="毕昇", converted="[上提]昇"),
    "噁": Rule("恶", kept="噁[英唑]", converted="噁心"),
    "剋": Rule("克", kept="[挨架]剋", converted="剋星 相剋"),
    "拚": Rule("拼", converted="拚[命搏] 打拚"),
    "捱": Rule("挨"),
    "覆": Rule(
        "复",
        kept="覆[盖灭辙亡膜水雨舟巢土铜层压冰盆] 覆没(?!有) [颠倾包涂翻地]覆",
        converted="[回答反重批]覆 覆[核查审议函信试盘]",
        near_traditional="",
    ),
    "藉": Rule("借", kept="[狼慰蕴枕]藉", converted="藉[口助此以由机着著] 凭藉", near_traditional=""),
    "彷": Rule("仿", converted="彷佛", near_traditional=""),
    "俱": Rule("具", kept="俱[乐全佳备]", near_traditional="家俱"),
    # The table has made 炼 of 鍊, which stands for 链 too.
    "炼": Rule("链", kept="[锻训修提磨冶精熔]炼 炼[成钢铁油制]", near_traditional="[项手拉铁锁]炼 炼[条子]"),
}
SHARED_CHARACTER = re.compile(f"[{''.join(RULES)}]")


def _matcher(character: str, words: str) -> Callable[[str, int], object]:
    """Tells whether the character at an offset is in one of `words`."""
    sides = (word.split(character) for word in words.split())
    return re.compile("|".join(f"(?<={before}){character}{after}" for before, after in sides) or "(?!)").match


_MATCHERS = {
    character: [
        _matcher(character, character if words is None else words)
        for words in (rule.kept, rule.converted, rule.near_traditional)
    ]
    for character, rule in RULES.items()
}


def convert_shared_characters(simplified: str, original: str) -> str:
    """`simplified` is `original`, character for character, with those that only traditional text has converted."""

    def convert(match: re.Match[str]) -> str:
        at = match.start()
        is_kept, is_converted, may_be_converted = (is_in(simplified, at) for is_in in _MATCHERS[match[0]])
        near = slice(max(0, at - _EVIDENCE_REACH), at + _EVIDENCE_REACH + 1)
        is_traditional = is_converted or (may_be_converted and simplified[near] != original[near])
        return RULES[match[0]].replacement if is_traditional and not is_kept else match[0]

    return SHARED_CHARACTER.sub(convert, simplified)
