"""Wraps a backbone's tokenizer as a `ZhsimTokenizer`, with a table to normalise by, so a checkpoint needs no OpenCC."""

import json
import sys
import tempfile
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

import regex
from opencc import OpenCC
from tokenizers import AddedToken, Regex, Tokenizer, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from ..modeling.spelling import SPELLING_TOKENS
from ..modeling.tokenization_zhsim import TOKENIZER_FILES, ZhsimTokenizer

# Chinese BERT lacks these common marks, and knows their plain forms.
_PLAIN_MARKS = {"“": '"', "”": '"', "‘": "'", "’": "'", "—": "-", "–": "-", "―": "-"}
_WRAPPED_LINE = r"(?<=\p{Han})\n|\n(?=\p{Han})"
# NFKC alone would turn 10² into 102, 1½ into 11⁄2 and ①2 into 12.
_MARKED_FORMS = {"<super>": "^{}", "<sub>": "_{}", "<fraction>": " {}", "<circle>": "({})"}
_MAX_FOLD_CHARACTERS = 5  # a ligature of a whole phrase stays as it is, so that text cannot grow without bound
_LINE_BREAKS = "\r\v\f\x85\u2028\u2029"
# Tag characters are invisible too, but they are all that tells some flags apart.
_INVISIBLE = regex.compile(r"(?V1)[[\p{Cc}\p{Default_Ignorable_Code_Point}]--[\U000e0020-\U000e007f]]")
_HAN, _WORD = regex.compile(r"\p{Han}"), regex.compile(r"\p{Han}{2,}")

# OpenCC converts these only inside phrases.
_VARIANTS = dict(zip("暱揹伕谘", "昵背夫咨", strict=True))
# Text copied from a PDF has radicals in place of their characters, and NFKC knows only the Kangxi ones.
_RADICALS = dict(
    zip(
        "⺠⻁⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻨⻩⻬⻮⻰",
        "民虎西见角贝车长门青韦页风飞食马骨鬼鱼鸟麦黄齐齿龙",
        strict=True,
    )
)


def convert_tokenizer(source: PreTrainedTokenizerFast, **settings: Any) -> ZhsimTokenizer:
    """The vocabulary of `source` plus the spelling tokens, with the `settings` of a `ZhsimTokenizer`."""
    if source.pad_token is None:
        raise ValueError("The backbone's tokenizer has no padding token. Choose an encoder such as BERT or XLM-R.")
    backend = _copy_backend(source)
    backend.no_truncation()
    backend.no_padding()
    backend.normalizer = _backend_normalizer(backend, source.unk_token_id)
    backend.add_tokens([AddedToken(token, normalized=False) for token in SPELLING_TOKENS])
    settings |= source.special_tokens_map
    with tempfile.TemporaryDirectory() as folder:
        tables = Path(folder, TOKENIZER_FILES["normalization_file"])
        tables.write_text(json.dumps({"characters": character_table()}), encoding="utf-8")
        return ZhsimTokenizer(str(tables), tokenizer_object=backend, split_special_tokens=True, **settings)


def _copy_backend(source: PreTrainedTokenizerFast) -> Tokenizer:
    backend = source.backend_tokenizer
    if type(source).__name__.startswith("RoFormer"):
        # It splits words with jieba, which a checkpoint cannot carry. The longest word of the vocabulary stands in.
        words = sorted((word for word in source.get_vocab() if _WORD.fullmatch(word)), key=lambda w: (-len(w), w))
        splitter = pre_tokenizers.Split(Regex("|".join([*words, r"\p{Han}"])), "isolated")
        backend.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.BertPreTokenizer(), splitter])
    return Tokenizer.from_str(backend.to_str())


def _backend_normalizer(backend: Tokenizer, unknown_id: int | None) -> normalizers.Normalizer:
    own = backend.normalizer
    if isinstance(own, normalizers.BertNormalizer):
        # Case and invisible characters are dealt with earlier. BERT would also drop accents and private-use characters.
        own = normalizers.BertNormalizer(False, own.handle_chinese_chars, strip_accents=False, lowercase=False)
    steps = [normalizers.Replace(Regex(_WRAPPED_LINE), "")]
    steps += [
        normalizers.Replace(mark, plain)
        for mark, plain in _PLAIN_MARKS.items()
        if unknown_id in backend.encode(mark).ids
    ]
    return normalizers.Sequence(steps if own is None else [*steps, own])


@cache
def character_table() -> dict[str, str]:
    """The `characters` of a `Normalizer`."""
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    simplified = str.maketrans(_simplified_forms(_HAN.findall(everything)))
    characters = dict.fromkeys(_INVISIBLE.findall(everything), "")
    for character in regex.findall(r"\S|\s", regex.sub(r"[\p{Cn}\p{Cs}\p{Co}]+", "", everything)):
        if character.isspace():
            characters[character] = "\n" if character in "\n" + _LINE_BREAKS else " "
        elif character not in characters:
            characters[character] = _fold(character).translate(simplified)
    return {old: new for old, new in characters.items() if old != new}


def _fold(character: str) -> str:
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", character).casefold())
    if len(folded) > _MAX_FOLD_CHARACTERS:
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
