"""The routes that other tools know: OpenAI's, Cohere's and Jina's, and those of text-embeddings-inference."""

import asyncio
import base64
import uuid
from importlib.metadata import version

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import Response
from pydantic_core import to_json
from scipy.special import logit

from ..modeling.tokenization_zhsim import ZhsimTokenizer
from ..quality.metrics import gives_probabilities
from .replies import naming_texts, while_connected
from .schemas import (
    MAX_TEXTS,
    DocumentRank,
    DocumentRanks,
    DocumentsRequest,
    EmbeddingsRequest,
    EmbedRequest,
    Rank,
    RerankRequest,
    SimilarityRequest,
    Text,
    Token,
    TokenizeRequest,
)
from .service import Embedding, Service

MODEL_NAME = "zhsim"  # a request may name any model, as the server has only its own
_MIN_PROBABILITY = 1e-7  # so that log-odds are finite


def add_compatible_routes(routes: APIRouter, service: Service) -> None:
    _add_embedding_routes(routes, service)
    _add_ranking_routes(routes, service)

    @routes.get("/v1/models")
    async def models() -> dict[str, object]:
        return {"object": "list", "data": [{"id": MODEL_NAME, "object": "model", "created": 0, "owned_by": "zhsim"}]}

    @routes.get("/info")
    async def info() -> dict[str, object]:
        pipe = service.main_pipe
        labels = {"id2label": {"0": "similar"}, "label2id": {"similar": 0}}
        return {
            "model_id": MODEL_NAME,
            "model_dtype": str(pipe.dtype).removeprefix("torch."),
            "model_type": {"reranker": labels} if service.is_only_reranker else {"embedding": {"pooling": "mean"}},
            "max_input_length": pipe.tokenizer.max_tokens or pipe.tokenizer.max_characters,
            "max_batch_tokens": pipe.model.default_budget().tokens,
            "max_client_batch_size": MAX_TEXTS,
            "max_concurrent_requests": service.max_queue,
            "tokenization_workers": 1,
            "auto_truncate": True,
            "version": version("zhsim"),
        }

    @routes.post("/tokenize")
    async def tokenize(request: TokenizeRequest) -> list[list[Token]]:
        """Offsets count characters of the text as given."""
        tokenizer = service.main_pipe.tokenizer
        with naming_texts(texts := _as_list(request.inputs), "inputs"):
            return await asyncio.to_thread(_tokenize, tokenizer, texts, request.add_special_tokens)


def _add_embedding_routes(routes: APIRouter, service: Service) -> None:
    async def embed(
        client: Request, texts: list[str], name: str, dimensions: int | None, truncate: bool, prompt: str | None = None
    ) -> list[Embedding]:
        try:
            with naming_texts(texts, name):
                found = await while_connected(client, service.embed(texts, truncate, prompt))
        except ValueError as error:
            if type(error) is not ValueError or prompt is None:
                raise
            raise HTTPException(422, f"prompt_name: {error}") from error
        if dimensions not in (None, size := len(found[0].vector)):
            raise HTTPException(422, f"dimensions: this model's embeddings have {size}. Ask for that, or for none.")
        return found

    @routes.post("/v1/embeddings")
    @routes.post("/embeddings", include_in_schema=False)
    async def embeddings(request: EmbeddingsRequest, client: Request) -> Response:
        """In OpenAI's shape."""
        texts = [text for text in _as_list(request.input) if isinstance(text, str)]
        if request.input and not texts:
            raise HTTPException(
                422,
                "input: send texts, not another model's token ids. In LangChain, set check_embedding_ctx_length=False.",
            )
        found, is_base64 = (
            await embed(client, texts, "input", request.dimensions, True),
            request.encoding_format == "base64",
        )
        vectors = (base64.b64encode(own.astype("<f4")).decode() if is_base64 else own.tolist() for own, _ in found)
        data = [{"object": "embedding", "index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        usage = dict.fromkeys(("prompt_tokens", "total_tokens"), sum(own.tokens for own in found))
        return _as_json({"object": "list", "data": data, "model": request.model or MODEL_NAME, "usage": usage})

    @routes.post("/embed", response_model=list[list[float]])
    async def embed_inputs(request: EmbedRequest, client: Request) -> Response:
        """In the shape of text-embeddings-inference."""
        options = request.dimensions, request.truncates, request.prompt_name
        return _as_json(
            [own.vector.tolist() for own in await embed(client, _as_list(request.inputs), "inputs", *options)]
        )

    @routes.post("/similarity")
    async def similarity(request: SimilarityRequest, client: Request) -> list[float]:
        """The score of each sentence with the source, in order."""
        inputs, truncates = request.inputs, request.parameters is None or request.parameters.truncates
        with naming_texts(inputs.sentences, "sentences", "source_sentence"):
            return await while_connected(client, service.score(inputs.source_sentence, inputs.sentences, truncates))

    @routes.post("/", include_in_schema=False, response_model=None)
    async def either(request: SimilarityRequest | EmbedRequest, client: Request) -> Response | list[float]:
        """`InferenceClient` posts to the address that it was given."""
        return await (
            similarity(request, client) if isinstance(request, SimilarityRequest) else embed_inputs(request, client)
        )


def _add_ranking_routes(routes: APIRouter, service: Service) -> None:
    async def ranked(
        client: Request, query: str, texts: list[str], name: str, truncate: bool
    ) -> list[tuple[int, float]]:
        """Best first. A blank text, as chunkers make, comes last."""
        with naming_texts(texts, name, "query"):
            (scores,) = await while_connected(client, service.rerank(query, texts, truncate))
        order = sorted(range(len(texts)), key=lambda index: 1 if scores[index] is None else -scores[index])
        return [(index, scores[index] or 0.0) for index in order]

    @routes.post("/v1/rerank", response_model_exclude_none=True)
    @routes.post("/v2/rerank", response_model_exclude_none=True, include_in_schema=False)
    async def rerank_documents(request: DocumentsRequest, client: Request) -> DocumentRanks:
        """In Cohere's and Jina's shape."""
        texts = [document if isinstance(document, str) else document.text for document in request.documents]
        found = await ranked(client, request.query, texts, "documents", True) if texts else []
        shows = request.return_documents is not False
        results = [
            DocumentRank(index=index, relevance_score=score, document=Text(text=texts[index]) if shows else None)
            for index, score in found[: request.top_n or None]
        ]
        return DocumentRanks(id=str(uuid.uuid4()), model=request.model or MODEL_NAME, results=results)

    @routes.post("/rerank", response_model_exclude_none=True)
    async def rerank(request: RerankRequest | DocumentsRequest, client: Request) -> list[Rank] | DocumentRanks:
        """The texts by their relevance to the query, best first. With `documents`, it is /v1/rerank."""
        if isinstance(request, DocumentsRequest):
            return await rerank_documents(request, client)
        found = await ranked(client, request.query, request.texts, "texts", request.truncates)
        if request.raw_scores and gives_probabilities(service.scorer.model.config):
            found = [(i, logit(min(max(score, _MIN_PROBABILITY), 1 - _MIN_PROBABILITY))) for i, score in found]
        return [
            Rank(index=i, score=score, text=request.texts[i] if request.return_text else None) for i, score in found
        ]


def _as_list(value: str | list) -> list:
    return [value] if isinstance(value, str) else value


def _as_json(value: object) -> Response:
    """Validating a thousand floats for each text would take as long as the model."""
    return Response(to_json(value), media_type="application/json")


def _tokenize(tokenizer: ZhsimTokenizer, texts: list[str], add_special_tokens: bool) -> list[list[Token]]:
    def special(ids: list[int]) -> list[Token]:
        names = tokenizer.convert_ids_to_tokens(ids := ids * add_special_tokens)
        return [Token(id=i, text=name, special=True, start=None, stop=None) for i, name in zip(ids, names, strict=True)]

    results = []
    for row, text in enumerate(texts):
        if text.strip():
            tokenizer.read([text], row, truncation=True)
        located = tokenizer.locate_tokens(text[: tokenizer.max_characters])
        own = [
            Token(id=i, text=text[start:stop], special=False, start=start, stop=stop) for i, (start, stop) in located
        ]
        results.append([*special(tokenizer.prefix_ids), *own, *special(tokenizer.suffix_ids)])
    return results
