"""A new HierBert's IDF table and common direction, from its backbone alone, so that it needs no corpus."""

import json

import torch
from torch.nn import functional

from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity
from ..modeling.terms import Terms
from ..modeling.tokenization_zhsim import ZhsimTokenizer

# A Unigram vocabulary stores each token's cost in nats. In XLM-R's, 的 costs 7, 经济 11 and 鳄 16.
_COMMON_COST, _RARE_COST = 9.0, 16.0
# Model-written sentences with no subject of their own.
_NEUTRAL_PROSE = """
本文对这一问题进行了分析和探讨。
这是一个十分重要的问题，值得进一步研究。
从总体上看，情况发生了很大的变化。
一方面要看到成绩，另一方面也要看到不足。
我们认为，主要有以下几个方面的原因。
两者之间既有联系，又有区别。
随着时间的推移，人们的认识也在不断深入。
上述结果表明，这种方法是可行的。
因此，必须从实际出发，采取相应的措施。
具体内容见下表。
这对今后的工作具有重要的意义。
不同的条件下，其作用也各不相同。
有关方面表示，目前正在进一步了解情况。
近年来，这一领域取得了较大的发展。
首先要明确基本的概念和范围。
在这个过程中，还存在不少困难和问题。
换句话说，它只是其中的一个部分。
综上所述，可以得出以下结论。
对此，国内外有各种不同的看法。
这一点在我国表现得尤为明显。
其特点可以概括为三点。
只有这样，才能达到预期的目的。
与过去相比，现在的水平有了明显的提高。
下面举一个例子加以说明。
"""


def fill_statistics(model: HierBertForLongTextSimilarity, tokenizer: ZhsimTokenizer) -> None:
    if model.config.lexical_size:
        _fill_terms(model.terms, tokenizer)
    if model.config.remove_common_direction:
        _fill_common_direction(model, tokenizer)


def _fill_terms(terms: Terms, tokenizer: ZhsimTokenizer) -> None:
    """A vocabulary with no costs, such as WordPiece, gives every word the same weight."""
    model = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    costs = {token: -score for token, score in model["vocab"] if score < 0} if model["type"] == "Unigram" else {}
    special, first_with_word = set(tokenizer.all_special_tokens), dict[str, int]()
    ids, idf = [], []
    for token_id, token in enumerate(tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))):
        word = (token or "").removeprefix("▁")
        ids.append(first_with_word.setdefault(word, token_id))
        cost = min(costs.get(word, costs.get(token, _RARE_COST)), _RARE_COST)
        is_word = token not in special and any(map(str.isalnum, word))
        idf.append(is_word * max(cost - _COMMON_COST, 0) / (_RARE_COST - _COMMON_COST))
    terms.ids.copy_(torch.tensor(ids))
    terms.idf.copy_(torch.tensor(idf))


@torch.no_grad()
def _fill_common_direction(model: HierBertForLongTextSimilarity, tokenizer: ZhsimTokenizer) -> None:
    """The direction that a backbone gives to prose on any subject. Left in, it makes all documents look alike."""
    sentences = tokenizer.segment([tokenizer.normalize(sentence) for sentence in _NEUTRAL_PROSE.split()])
    mean = torch.stack(list(model.eval().encode_sentences(sentences).values())).mean(0)
    model.common_direction.copy_(functional.normalize(mean, dim=0))
