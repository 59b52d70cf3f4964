"""Term weights from a tokenizer's own vocabulary, so that the lexical part needs no corpus."""

import json
from typing import Any

import torch

# A Unigram vocabulary stores each token's cost in nats. In XLM-R's, 的 costs 7, 经济 11 and 鳄 16.
_COMMON_COST, _RARE_COST = 9.0, 16.0


def fill_term_tables(terms: Any, tokenizer: Any) -> None:
    """Fill a `Terms`. A vocabulary with no costs, such as WordPiece, gives every word the same weight."""
    model = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    costs = {token: -score for token, score in model["vocab"] if score < 0} if model["type"] == "Unigram" else {}
    special, first_with_word = set(tokenizer.all_special_tokens), dict[str, int]()
    ids, rarity = [], []
    for token_id, token in enumerate(tokenizer.convert_ids_to_tokens(range(len(tokenizer)))):
        word = (token or "").removeprefix("▁")
        ids.append(first_with_word.setdefault(word, token_id))
        cost = min(costs.get(word, costs.get(token, _RARE_COST)), _RARE_COST)
        is_word = token not in special and any(map(str.isalnum, word))
        rarity.append(is_word * max(cost - _COMMON_COST, 0) / (_RARE_COST - _COMMON_COST))
    terms.ids.copy_(torch.tensor(ids))
    terms.rarity.copy_(torch.tensor(rarity))
