"""Requests and replies. Those of /similarity and /rerank have the shapes of text-embeddings-inference."""

from typing import Literal

from pydantic import BaseModel, Field

MAX_TEXTS = 1024


class Truncation(BaseModel):
    truncate: bool | None = Field(False, description="Cut a text that is over the model's limit, and do not refuse it.")
    truncation_direction: Literal["Right", "right"] = "Right"


class SimilarityParameters(Truncation):
    prompt_name: None = None


class SimilarityInputs(BaseModel):
    source_sentence: str = Field(examples=["怎么退货"])
    sentences: list[str] = Field(examples=[["如何申请退货", "运费是多少"]])


class SimilarityRequest(BaseModel):
    inputs: SimilarityInputs
    parameters: SimilarityParameters | None = None


class RerankRequest(Truncation):
    query: str = Field(examples=["怎么退货"])
    texts: list[str] = Field(examples=[["运费是多少", "如何申请退货"]])
    raw_scores: bool = Field(False, description="Give ERAMM's log-odds. HierBert's score is the same either way.")
    return_text: bool = False


class Rank(BaseModel):
    index: int
    score: float
    text: str | None = None


class SearchRequest(BaseModel):
    query: str = Field(examples=["怎么退货"])
    top_k: int = Field(5, ge=1, le=MAX_TEXTS)
    threshold: float | None = Field(None, ge=0, le=1)


class CompareRequest(BaseModel):
    text: str = Field(examples=["乙方应当支付货款一千元。"])
    text_pair: str = Field(examples=["乙方应当支付货款九千元。"])


class Error(BaseModel):
    error: str
    error_type: str
