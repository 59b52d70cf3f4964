"""Fits a new HierBert's IDF, common direction and thresholds, from its backbone and the texts in fitting_texts.toml."""

import json
import math
import tomllib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import chain

import torch
from torch.nn import functional

from ..modeling.modeling_hierbert import HierBertForLongTextSimilarity
from ..modeling.segments import SegmentedText
from ..modeling.terms import Terms
from ..modeling.tokenization_zhsim import ZhsimTokenizer

# A Unigram vocabulary stores each token's cost in nats. In XLM-R's, 的 costs 7, 经济 11 and 鳄 16.
_COMMON_COST, _RARE_COST = 9.0, 16.0
_BOILERPLATE_WEIGHT = 0.4
# How many standard deviations a threshold lies above the mean score of unrelated texts. Chosen on dev pairs.
_MIXED_DEVIATIONS, _DOCUMENT_DEVIATIONS = 7.5, 1.3


@dataclass(frozen=True)
class FittingTexts:
    neutral: list[str]
    boilerplate: list[str]
    questions: list[list[str]]  # two wordings of one, and then another on its subject
    passages: list[list[str]]  # two questions, and then the passage that answers them


@cache
def fitting_texts() -> FittingTexts:
    parts = tomllib.loads(files(__package__).joinpath("fitting_texts.toml").read_text("utf-8"))
    questions, passages = ([row.split(" | ") for row in parts[name].splitlines()] for name in ("questions", "passages"))
    return FittingTexts(parts["neutral"].splitlines(), parts["boilerplate"].splitlines(), questions, passages)


@torch.no_grad()
def fill_statistics(model: HierBertForLongTextSimilarity, tokenizer: ZhsimTokenizer) -> None:
    if model.config.lexical_size:
        _fill_terms(model.terms, tokenizer)
    if model.config.remove_common_direction:  # left in, it makes all documents look alike
        sentences = model.eval().encode_sentences(_segment(tokenizer, fitting_texts().neutral))
        model.common_direction.copy_(functional.normalize(torch.stack(list(sentences.values())).mean(0), dim=0))


@torch.no_grad()
def fit_thresholds(model: HierBertForLongTextSimilarity, tokenizer: ZhsimTokenizer) -> dict[str, float]:
    """The config's three thresholds."""
    texts = fitting_texts()
    firsts, rewordings, others, questions, more_questions, passages = (
        model.eval().encode(_segment(tokenizer, column))
        for rows in (texts.questions, texts.passages)
        for column in zip(*rows, strict=True)
    )
    is_unrelated = ~torch.eye(len(passages), dtype=torch.bool)

    def above_unrelated(sides: list[list[torch.Tensor]], deviations: float) -> torch.Tensor:
        scores = torch.cat([model.all_similarities(side, passages)[is_unrelated] for side in sides])
        return scores.mean() + deviations * scores.std()

    thresholds = {
        "threshold": (model.match(firsts, rewordings).median() + model.match(firsts, others).median()) / 2,
        "mixed_threshold": above_unrelated([questions, more_questions], _MIXED_DEVIATIONS),
        "document_threshold": above_unrelated([passages], _DOCUMENT_DEVIATIONS),
    }
    return {name: round(float(value.clamp(0.01, 0.999)), 3) for name, value in thresholds.items()}


def _segment(tokenizer: ZhsimTokenizer, texts: Iterable[str]) -> list[SegmentedText]:
    return tokenizer.segment(list(map(tokenizer.normalize, texts)))


def _fill_terms(terms: Terms, tokenizer: ZhsimTokenizer) -> None:
    tokens = [token or "" for token in tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))]
    words, first_with_word = _words(tokenizer, tokens), dict[str, int]()
    ids = [first_with_word.setdefault(word, token_id) for token_id, word in enumerate(words)]

    def terms_of(text: str) -> set[int]:
        (segments,) = tokenizer.segment([tokenizer.normalize(text)], add_special_tokens=False)
        return {ids[token] for token in chain.from_iterable(segments)}

    model, texts = json.loads(tokenizer.backend_tokenizer.to_str())["model"], fitting_texts()
    if model["type"] == "Unigram":
        costs = {token: -score for token, score in model["vocab"] if score < 0}
        own = torch.tensor(
            [costs.get(word, costs.get(token, _RARE_COST)) for word, token in zip(words, tokens, strict=True)]
        )
        idf = ((own - _COMMON_COST) / (_RARE_COST - _COMMON_COST)).clamp(0, 1).sqrt()
    else:
        counts = Counter(term for row in texts.passages for term in terms_of("".join(row)))
        idf = 1 - torch.tensor([counts[term] or 1 for term in ids]).log() / math.log(len(texts.passages) + 1)
    boilerplate, special = terms_of("".join(texts.boilerplate)), set(tokenizer.all_special_tokens)
    idf *= torch.tensor([_BOILERPLATE_WEIGHT if term in boilerplate else 1 for term in ids])
    is_word = [word not in special and any(map(str.isalnum, word)) for word in words]
    terms.ids.copy_(torch.tensor(ids))
    terms.idf.copy_(idf * torch.tensor(is_word))


def _words(tokenizer: ZhsimTokenizer, tokens: list[str]) -> list[str]:
    """Each token's text, with no mark of a space. A byte-level token that is part of a character stays itself."""
    decoder = tokenizer.backend_tokenizer.decoder
    if type(decoder).__name__ != "ByteLevel":
        return [token.removeprefix("▁") for token in tokens]
    return [f"[BYTES{token}]" if "\ufffd" in (word := decoder.decode([token]).strip()) else word for token in tokens]
