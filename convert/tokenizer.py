"""Wraps a backbone's tokenizer as a `ZhsimTokenizer`."""

import json
import tempfile
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, normalizers

from ..modeling.spelling import SPELLING_TOKENS
from ..modeling.tokenization_zhsim import TOKENIZER_FILES, ZhsimTokenizer
from .normalization_tables import character_table

# Chinese BERT lacks these common marks, and knows their plain forms.
_PLAIN_MARKS = {"“": '"', "”": '"', "‘": "'", "’": "'", "—": "-", "–": "-", "―": "-"}
_WRAPPED_LINE = r"(?<=\p{Han})\n|\n(?=\p{Han})"


def convert_tokenizer(source: Any, **settings: Any) -> ZhsimTokenizer:
    """The vocabulary of `source` plus the spelling tokens, with the `settings` of a `ZhsimTokenizer`."""
    if not hasattr(source, "backend_tokenizer"):
        raise ValueError(f"The backbone's {type(source).__name__} is not a fast tokenizer, which zhsim needs.")
    if source.pad_token is None:
        raise ValueError("The backbone's tokenizer has no padding token. Choose an encoder such as BERT or XLM-R.")
    backend = Tokenizer.from_str(source.backend_tokenizer.to_str())
    backend.no_truncation()
    backend.no_padding()
    backend.normalizer = _backend_normalizer(backend, source.unk_token_id)
    backend.add_tokens([AddedToken(token, normalized=False) for token in SPELLING_TOKENS])
    with tempfile.TemporaryDirectory() as folder:
        tables = Path(folder, TOKENIZER_FILES["normalization_file"])
        tables.write_text(json.dumps({"characters": character_table()}), encoding="utf-8")
        return ZhsimTokenizer(
            str(tables), tokenizer_object=backend, split_special_tokens=True, **source.special_tokens_map, **settings
        )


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
