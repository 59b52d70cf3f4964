"""Token ids for text that the backbone's vocabulary cannot hold.

Such a character is written as two tokens: the remainders of its code point by two coprime numbers. Their product
exceeds the size of Unicode, so no two characters share both, and most share neither.
"""

import re
from collections.abc import Iterator

from tokenizers import Tokenizer

from .sentences import Span

_MODULI = (1055, 1057)
# In capitals, which normalised text never has, so that no text can name one.
SPELLING_TOKENS = [f"[CHAR{remainder}]" for remainder in range(max(_MODULI))]
_PART = re.compile(r"[a-z0-9]{1,32}|\S")


def encode_losslessly(backend: Tokenizer, texts: list[str], reserved_ids: frozenset[int]) -> list[list[int]]:
    """Tokenize `texts`, spelling out whatever would come out as the unknown token or another of `reserved_ids`."""
    # Waking the tokenizer's threads takes longer than one pair of questions does.
    batches = [[text] for text in texts] if len(texts) == 2 else [texts]
    rows = [
        encoding.ids for batch in batches for encoding in backend.encode_batch_fast(batch, add_special_tokens=False)
    ]
    return [
        ids
        if reserved_ids.isdisjoint(ids)
        else [token_id for token_id, _ in locate_tokens(backend, text, reserved_ids)]
        for text, ids in zip(texts, rows, strict=True)
    ]


def locate_tokens(backend: Tokenizer, text: str, reserved_ids: frozenset[int]) -> Iterator[tuple[int, Span]]:
    """The ids that `encode_losslessly` gives, each with its span in `text`."""
    encoding = backend.encode(text, add_special_tokens=False)
    for token_id, span in zip(encoding.ids, encoding.offsets, strict=True):
        if token_id not in reserved_ids:
            yield token_id, span
            continue
        # One unknown character makes WordPiece give up on the whole word, so keep the parts that it does know.
        for part in _PART.finditer(text, *span):
            known = [token.id for token in backend.model.tokenize(part[0])]
            ids = known if known and reserved_ids.isdisjoint(known) else _spell(backend, part[0])
            yield from ((part_id, part.span()) for part_id in ids)


def _spell(backend: Tokenizer, text: str) -> list[int]:
    first_id = backend.token_to_id(SPELLING_TOKENS[0])
    if first_id is None:
        raise ValueError("This vocabulary has no spelling tokens. Make the tokenizer with `zhsim init`.")
    return [first_id + ord(character) % modulus for character in text for modulus in _MODULI]
