"""Token ids for text that the backbone's vocabulary cannot hold.

Such a character is written as two tokens: the remainders of its code point by two coprime numbers. Their product
exceeds the size of Unicode, so no two characters share both, and most share neither.
"""

import re

from tokenizers import Tokenizer

_MODULI = (1055, 1057)
# In capitals, which normalised text never has, so that no text can name one.
SPELLING_TOKENS = [f"[CHAR{remainder}]" for remainder in range(max(_MODULI))]
_PART = re.compile(r"[a-z0-9]{1,32}|\S")


def encode_losslessly(backend: Tokenizer, texts: list[str], reserved_ids: frozenset[int]) -> list[list[int]]:
    """Tokenize `texts`, spelling out whatever would come out as the unknown token or another of `reserved_ids`."""
    rows = [encoding.ids for encoding in backend.encode_batch_fast(texts, add_special_tokens=False)]
    return [
        ids if reserved_ids.isdisjoint(ids) else _encode_with_spelling(backend, text, reserved_ids)
        for text, ids in zip(texts, rows, strict=True)
    ]


def _encode_with_spelling(backend: Tokenizer, text: str, reserved_ids: frozenset[int]) -> list[int]:
    encoding = backend.encode(text, add_special_tokens=False)
    ids: list[int] = []
    for token_id, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
        if token_id not in reserved_ids:
            ids.append(token_id)
            continue
        # One unknown character makes WordPiece give up on the whole word, so keep the parts that it does know.
        for part in _PART.findall(text, start, end):
            known = [token.id for token in backend.model.tokenize(part)]
            ids += known if known and reserved_ids.isdisjoint(known) else _spell(backend, part)
    return ids


def _spell(backend: Tokenizer, text: str) -> list[int]:
    first_id = backend.token_to_id(SPELLING_TOKENS[0])
    if first_id is None:
        raise ValueError("This vocabulary has no spelling tokens. Make the tokenizer with `zhsim init`.")
    return [first_id + ord(character) % modulus for character in text for modulus in _MODULI]
