"""Gives one form to what is written in several ways and read in one: labels, numerals and punctuation."""

import unicodedata
from decimal import Decimal
from functools import lru_cache

import regex
from cn2an import cn2an

BREAK = ","  # stands for every mark that only parts clauses
NUMERALS = "零〇一二两三四五六七八九十百千万亿"

_BLANK = "\x01"  # normalised text has no control characters
_QUESTION_TYPE = (
    r"(?:[单單多][项項]?[选選][择擇]?|不定[项項][选選]?[择擇]?|[选選][择擇]"
    r"|判[断斷]|是非|填空|[简簡问問解]答|[计計]算|[论論]述)[题題]?"
)
_POINTS = r"(?:本小?[题題]|每小?[题題空])?(?:共|[满滿]分)?\s*\d+(?:[.．]\d+)?\s*分"
_TAG = regex.compile(
    rf"[(（\[［【〔]\s*(?:{_QUESTION_TYPE}(?:[,，、\s]*{_POINTS})?|{_POINTS})\s*[)）\]］】〕]|^\s*{_QUESTION_TYPE}(?<=[题題])[:：]"
)
_COUNT = r"(?:\d{1,4}|[一二三四五六七八九十]{1,3})"
# A number is part of the question where it opens a list (3、5和7), or is spoken of (第3题怎么做, (2)班, 163.com).
_ITEM_NUMBER = regex.compile(
    rf"""^\s*+(?:
        (?:第\s*{_COUNT}\s*[题題]|(?:[qQｑＱ]|[问問]?[题題]目?)\s*\d{{1,4}}(?=\s*[:：.．、]))
            (?:\s*[:：、]|[.．](?!\d)|\s)
            (?!.{{0,6}}(?:[选選][a-dA-D什啥哪]|答案|[么麼何][做解写寫算]|不[会會懂]))
        | (?:[(（]\s*(?!0|\d{{4}}){_COUNT}\s*[)）]|[①-⒛]|\d{{1,3}}[)）])[.．、]?+
            (?!\s*(?:[班式的、*×÷/+=^①-⒛]|中的|[和与與][(（①-⒛]))
        | \d{{1,4}}[.．](?=[^a-z\d]|\d{{4}}年)
        | \d{{1,4}}、(?=\s*+(?:\D|[\d.]+\s*[-+*×÷/＋－]|\d{{4}}\s*年))
        | [一二三四五六七八九十]{{1,3}}(?:、(?![二三四五六七八九十两])|[.．](?![{NUMERALS}]))
    )""",
    regex.VERBOSE,
)
_LATIN_WORD = regex.compile(r"\p{LC}+")
_UNIT = regex.compile(r"[mMkKGT](?:[Pp]a|Hz|[Bb]ps|[AW]h|eV)")
_CASE_IS_THE_SUBJECT = regex.compile("基因|大小?[写寫]|小[写寫]|(?i:ascii)")

_THOUSANDS = regex.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")
_ZERO_DECIMALS = regex.compile(r"(?<![\d.])\d++\K\.0+(?![.\d])")
_MAX_NUMERAL_CHARACTERS = 32
_FORMAL = "壹贰叁肆伍陆柒捌玖拾佰仟"
_NUMERAL = regex.compile(
    rf"(?<![\d.])\d++(?:\.\d++)?[百千万亿]+(?![克米瓦卡帕\d{NUMERALS}])"
    rf"|(?<![\d{NUMERALS}])(?:[{NUMERALS}{_FORMAL}]{{2,}}|[{NUMERALS}])(?<!千(?=[克米瓦卡帕]))(?<!百(?=分之))"
    rf"(?:点[零一二三四五六七八九]+(?![十百分刻]))?"
)
_NO_NUMBER = regex.compile("[一二两三四五六七八九]{2}|.+两")  # 三四个 is not 34, nor 十两 12
_FIGURE = regex.compile(r"[\d.]+")
_SPOKEN = regex.compile("[一二两三四五六七八九][百千万][一二三四五六七八九]")
_FRACTION = regex.compile(r"(百|(?<!\d)\d++)分之(\d+(?:\.\d+)?)")

_EMPTY_BRACKETS = regex.compile(r"(?<![a-z])\( *\)|【 *】|\[ *\]|_{2,}")
_ASIDE = regex.compile(
    r"[(\[【〔]((?=[^)\]】〕]{0,200}\p{Han})"
    r"[^()\[\]【】〔〕+*/×÷=<>-]{1,200}|[a-z]{3,})[)\]】〕](?![*/×÷^])"
)
_QUOTATION_MARKS = regex.compile(r"""[“”「」『』《》〈〉"‘]|(?<![a-z')])['’]|(?<=\p{Han})[·・](?=\p{Han})""")
_PAUSE = regex.compile(
    r"""[,;。、…\n] | \.{2,} | (?<![a-z\d])\.(?!\d) | \.(?![a-z\d]) | (?<![a-z\d)]): | :(?![a-z\d(])
      | (?<![\d)]|(?<![a-z])[a-z])!(?!=) | (?<![-+*/×÷=])\?(?!\ ?[-+*/×÷=]) | (?<![a-z\d%])~ | ~(?![a-z\d-]) | —{2,}
      | (?<=[吗么啊呢呀?])[`}/\\·】|-]+\??$ | (?<=\p{Han})` | `(?=\p{Han})""",
    regex.VERBOSE,
)
_BREAKS = regex.compile(r" ?,[, ]*")
_IDLE_SPACE = regex.compile(r"(?<![a-z\d]) | (?![a-z\d])|(?<=[a-z]) (?=\d)|(?<=\d) (?=[a-z])")
_SIGNS = str.maketrans("×−–—’", "*---'")
# 不，要退货 is not 不要退货, and neither is 1,2 twelve.
_IDLE_BREAK = regex.compile(
    rf"(?<=\p{{Han}})(?<!(?:^|,)(?:不是?|没有?|[别无未否])),"
    rf"|(?<!\p{{Han}}),(?=\p{{Han}})|,(?={_BLANK})"
)


def without_labels(text: str) -> str:
    """Without an item number, and tags such as 【单选题】 and (5分), unless they are all that there is."""
    bare = _ITEM_NUMBER.sub("", _TAG.sub(" ", text))
    return bare if any(map(str.isalnum, bare)) else text


def significant_case(text: str) -> tuple[str, ...]:
    """The words whose case is their meaning: mW and Co, A beside a, and any in a question on genes or on case."""
    words = _LATIN_WORD.findall(unicodedata.normalize("NFKC", text))
    if not words or _CASE_IS_THE_SUBJECT.search(text):
        return tuple(words)
    seen = set(words)
    return tuple(
        word
        for word in words
        if (len(word) == 1 and word.swapcase() in seen)
        or _UNIT.fullmatch(word)
        or (len(word) == 2 and not word.islower() and not word.isupper() and not (word.istitle() and len(words) > 3))
    )


def with_digits(normalized: str) -> str:
    """八 is 8, 两千 is 2000, and 百分之五 is 5%."""
    digits = _ZERO_DECIMALS.sub("", _NUMERAL.sub(lambda numeral: _as_digits(numeral[0]), normalized))
    return _FRACTION.sub(lambda parts: f"{parts[2]}%" if parts[1] == "百" else f"{parts[2]}/{parts[1]}", digits)


def with_breaks(normalized: str) -> str:
    """With one `BREAK` for each run of marks that only part clauses. Those of a number or a formula stay."""
    text = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), normalized)
    text = _QUOTATION_MARKS.sub("", _ASIDE.sub(r",\1,", _EMPTY_BRACKETS.sub(_BLANK, text)))
    text = _IDLE_SPACE.sub("", _BREAKS.sub(BREAK, _PAUSE.sub(BREAK, text))).translate(_SIGNS)
    # Where a blank stands matters, except at the end, which asks what a question mark does.
    return text.lstrip(BREAK).rstrip(f"{BREAK}{_BLANK}? ")


def without_breaks(text: str) -> str:
    return _IDLE_BREAK.sub("", _BREAKS.sub(BREAK, text).strip(BREAK)).replace(BREAK, " ")


@lru_cache(maxsize=4096)
def _as_digits(numeral: str) -> str:
    if _NO_NUMBER.fullmatch(numeral) or len(numeral) > _MAX_NUMERAL_CHARACTERS:
        return numeral
    if len(numeral) > 1 and set(numeral) <= set("零〇一二三四五六七八九"):  # digit by digit, with its leading zeros
        return "".join(map(_as_digits, numeral))
    plain = numeral.replace("两", "二").replace("〇", "零")
    try:
        if figure := _FIGURE.match(numeral):  # a float would round 1.1万
            return f"{(Decimal(figure[0]) * int(cn2an(f'一{numeral[figure.end() :]}'))).normalize():f}"
        # The strict mode refuses 三四十 and 十七八, which are ranges, but also the spoken 一万五.
        return str(cn2an(plain, "normal" if _SPOKEN.fullmatch(numeral) else "strict"))
    except ValueError:  # a word, such as 万一
        return numeral
