"""Builds the tables that a tokenizer normalises by. They are saved with it, so a checkpoint needs no OpenCC."""

import sys
import unicodedata
from functools import cache

import regex
from opencc import OpenCC

# NFKC alone would turn 10² into 102, 1½ into 11⁄2 and ①2 into 12.
_MARKED_FORMS = {"<super>": "^{}", "<sub>": "_{}", "<fraction>": " {}", "<circle>": "({})"}
_LONGEST_FOLD = 5  # a ligature of a whole phrase stays as it is, so that text cannot grow without bound
_LINE_BREAKS = "\r\v\f\x85\u2028\u2029"
# Tag characters are invisible too, but they are all that tells some flags apart.
_INVISIBLE = regex.compile(r"(?V1)[[\p{Cc}\p{Default_Ignorable_Code_Point}]--[\U000e0020-\U000e007f]]")
_HAN = regex.compile(r"\p{Han}")

# OpenCC converts these only inside phrases, as each has a rare use of its own in simplified text.
_VARIANTS = dict(zip("著瞭暱揹甦伕钜谘", "着了昵背苏夫巨咨", strict=True))
# Text copied from a PDF has radicals in place of their characters, and NFKC knows only the Kangxi ones.
_RADICALS = dict(
    zip(
        "⺠⻁⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻨⻩⻬⻮⻰",
        "民虎西见角贝车长门青韦页风飞食马骨鬼鱼鸟麦黄齐齿龙",
        strict=True,
    )
)
# A character that stands for two: the words in which the character table picked the wrong one.
_WORD_FIXES = {
    "着著": "着名 着作 着称 着述 显着 名着 原着 编着 专着 论着 巨着 土着 卓着",
    "干乾": "干隆 干坤",
    "覆复": "回覆 答覆 反覆 重覆 批覆 覆核 覆查 覆审 覆议 覆函 覆信 覆试 覆盘",
    "藉借": "藉口 藉助 藉此 藉以 藉由 藉机 藉着 凭藉",
    "炼链": "项炼 手炼 拉炼 铁炼 锁炼 炼条 炼子",
    "俱具": "家俱",
    "彷仿": "彷佛",
}


@cache
def normalization_tables() -> dict[str, dict[str, str]]:
    """The `characters` and `words` of a `Normalizer`."""
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    simplified = str.maketrans(_simplified_forms(_HAN.findall(everything)))
    characters = dict.fromkeys(_INVISIBLE.findall(everything), "")
    for character in regex.findall(r"\S|\s", regex.sub(r"[\p{Cn}\p{Cs}\p{Co}]+", "", everything)):
        if character.isspace():
            characters[character] = "\n" if character in "\n" + _LINE_BREAKS else " "
        elif character not in characters:
            characters[character] = _fold(character).translate(simplified)
    words = {word: word.replace(*fix) for fix, words in _WORD_FIXES.items() for word in words.split()}
    return {"characters": {old: new for old, new in characters.items() if old != new}, "words": words}


def _fold(character: str) -> str:
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", character).casefold())
    if len(folded) > _LONGEST_FOLD:
        return character
    return _MARKED_FORMS.get(unicodedata.decomposition(character).partition(" ")[0], "{}").format(folded)


def _simplified_forms(han: list[str]) -> dict[str, str]:
    def convert(config: str) -> dict[str, str]:
        converted = OpenCC(config).convert("\n".join(han)).split("\n")
        return {old: new for old, new in zip(han, converted, strict=True) if old != new}

    # The regional tables assume traditional input, and would turn the 么 of 什么 into 幺.
    regional = {
        old: new for old, new in (convert("hk2s") | convert("tw2s")).items() if not old.encode("gb2312", "ignore")
    }
    forms = regional | convert("t2s") | _VARIANTS | _RADICALS
    return {old: forms.get(new, new) for old, new in forms.items()}
