"""Requests and replies. Most have the shapes of text-embeddings-inference, OpenAI or Cohere."""

from typing import Literal

from pydantic import BaseModel, Field

MAX_TEXTS = 1024


class Truncation(BaseModel):
    truncate: bool | None = Field(None, description="False refuses a text that is over the model's limit, uncut.")
    truncation_direction: Literal["Right", "right"] = "Right"

    @property
    def truncates(self) -> bool:
        return self.truncate is not False


class SimilarityParameters(Truncation):
    prompt_name: None = None


class SimilarityInputs(BaseModel):
    source_sentence: str = Field(examples=["怎么退货"])
    sentences: list[str] = Field(examples=[["如何申请退货", "运费是多少"]])


class SimilarityRequest(BaseModel):
    inputs: SimilarityInputs
    parameters: SimilarityParameters | None = None


class RerankRequest(Truncation):
    model_config = {"json_schema_extra": {"examples": [{"query": "怎么退货", "texts": ["运费是多少", "如何申请退货"]}]}}
    query: str
    texts: list[str]
    raw_scores: bool = Field(False, description="Give ERAMM's log-odds. HierBert's score is the same either way.")
    return_text: bool = False


class Text(BaseModel):
    text: str


class DocumentsRequest(BaseModel):
    """Cohere's and Jina's."""

    model_config = {
        "json_schema_extra": {"examples": [{"query": "怎么退货", "documents": ["运费是多少", "如何申请退货"]}]}
    }
    query: str
    documents: list[str | Text]
    model: str | None = None
    top_n: int | None = Field(None, ge=0)
    return_documents: bool | None = True


class DocumentRank(BaseModel):
    index: int
    relevance_score: float
    document: Text | None = None


class DocumentRanks(BaseModel):
    id: str
    model: str
    results: list[DocumentRank]


class EmbedRequest(Truncation):
    model_config = {"json_schema_extra": {"examples": [{"inputs": ["怎么退货"]}]}}
    inputs: str | list[str]
    normalize: bool = Field(True, description="The embeddings always have a length of 1.")
    prompt_name: str | None = None
    dimensions: int | None = None


class EmbeddingsRequest(BaseModel):
    """OpenAI's."""

    model_config = {"json_schema_extra": {"examples": [{"input": ["怎么退货"], "model": "zhsim"}]}}
    input: str | list[str] | list[int] | list[list[int]]
    model: str | None = None
    encoding_format: Literal["float", "base64"] | None = "float"
    dimensions: int | None = None


class TokenizeRequest(BaseModel):
    inputs: str | list[str] = Field(examples=["怎么退货"])
    add_special_tokens: bool = True


class Token(BaseModel):
    id: int
    text: str
    special: bool
    start: int | None
    stop: int | None


class Rank(BaseModel):
    index: int
    score: float
    text: str | None = None


class SearchRequest(BaseModel):
    model_config = {"json_schema_extra": {"examples": [{"query": "怎么退货", "top_k": 3, "threshold": 0}]}}
    query: str
    top_k: int = Field(5, ge=1, le=MAX_TEXTS)
    threshold: float | None = Field(None, ge=0, le=1, description="0 gives the nearest. Leave it out for matches only.")


class CompareRequest(BaseModel):
    text: str = Field(examples=["乙方应当支付货款一千元。"])
    text_pair: str = Field(examples=["乙方应当支付货款九千元。"])


class Error(BaseModel):
    error: str
    error_type: str
