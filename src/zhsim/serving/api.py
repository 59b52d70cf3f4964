"""The HTTP routes, and what a request must pass before any work is done for it."""

import asyncio
import json
import secrets
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from scipy.special import logit
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException as AnyHTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..comparison.comparing import ChangeRecord, records
from ..io.documents.blocks import Document
from ..modeling.tokenization_zhsim import SIDES, TextError
from ..quality.metrics import gives_probabilities
from ..search.searching import Hit
from .batcher import Overloaded
from .schemas import MAX_TEXTS, CompareRequest, Error, Rank, RerankRequest, SearchRequest, SimilarityRequest
from .service import IndexUnavailable, Service

_MIN_PROBABILITY = 1e-7  # so that log-odds are finite
_ERROR_TYPES = {400: "empty", 401: "unauthorized", 413: "validation", 422: "validation", 429: "overloaded"}


def is_key(given: str, api_key: str) -> bool:
    return secrets.compare_digest(given.encode(), api_key.encode())


async def _while_connected(client: Request, work: Future) -> list:
    """The result of `work`, which is cancelled if the client goes away first."""
    # The body has been read, so the next message can only be the disconnection.
    result, gone = asyncio.wrap_future(work), asyncio.ensure_future(client.receive())
    with suppress(asyncio.CancelledError):  # the server is shutting down
        await asyncio.wait([result, gone], return_when=asyncio.FIRST_COMPLETED)
    gone.cancel()
    if result.cancel():
        raise HTTPException(503, "The request was cancelled.")
    return result.result()


def make_api(service: Service, api_key: str | None) -> FastAPI:
    async def check_key(
        credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ) -> None:
        if credentials is None or not is_key(credentials.credentials, str(api_key)):
            raise HTTPException(401, "Send the API key as `Authorization: Bearer KEY`.", {"WWW-Authenticate": "Bearer"})

    app = FastAPI(title="zhsim", version=version("zhsim"), redoc_url=None)
    errors: dict[int | str, Any] = {status: {"model": Error} for status in (413, 422, 429)}
    routes = APIRouter(dependencies=[Depends(check_key)] if api_key else [], responses=errors)

    async def scores(
        client: Request, text: str, others: list[str], truncate: bool | None, names: tuple[str, str]
    ) -> list[float]:
        if not 0 < len(others) <= MAX_TEXTS:
            raise HTTPException(413 if others else 400, f"{names[1]} must have from 1 to {MAX_TEXTS:,} texts.")
        try:
            results = await _while_connected(client, service.score(text, others, bool(truncate)))
            return [result["score"] for result in results]
        except TextError as error:
            row, side, problem = error.args
            raise HTTPException(422, f"{names[0] if side == SIDES[0] else f'{names[1]}[{row}]'}: {problem}") from error

    @routes.post("/similarity")
    async def similarity(request: SimilarityRequest, client: Request) -> list[float]:
        """The score of each sentence with the source, in order."""
        inputs, truncate = request.inputs, request.parameters.truncate if request.parameters else False
        return await scores(
            client, inputs.source_sentence, inputs.sentences, truncate, ("source_sentence", "sentences")
        )

    @routes.post("/rerank", response_model_exclude_none=True)
    async def rerank(request: RerankRequest, client: Request) -> list[Rank]:
        """The texts by their score with the query, best first."""
        values = await scores(client, request.query, request.texts, request.truncate, ("query", "texts"))
        if request.raw_scores and gives_probabilities(service.pipe.model.config):
            values = [logit(min(max(value, _MIN_PROBABILITY), 1 - _MIN_PROBABILITY)) for value in values]
        order = sorted(range(len(values)), key=lambda index: -values[index])
        return [Rank(index=i, score=values[i], text=request.texts[i] if request.return_text else None) for i in order]

    @routes.post("/search")
    async def search(request: SearchRequest, client: Request) -> list[Hit]:
        """The index's rows that match the query, best first. An empty list means no match."""
        if service.index is None:
            raise HTTPException(404, "This server has no index. Start it with one.")
        try:
            return (await _while_connected(client, service.search(request.query, request.top_k, request.threshold)))[0]
        except IndexUnavailable as error:
            raise HTTPException(503, str(error)) from error
        except TextError as error:
            raise HTTPException(422, f"query: {error.args[-1]}") from error

    @routes.post("/compare")
    async def compare(request: CompareRequest, client: Request) -> dict[Literal["changes"], list[ChangeRecord]]:
        """Every change from one plain text to another."""
        documents = await asyncio.to_thread(lambda: [*map(Document.from_text, (request.text, request.text_pair))])
        try:
            work = service.compare(documents, SIDES)
        except ValueError as error:
            raise HTTPException(422, str(error)) from error
        return {"changes": records((await _while_connected(client, work))[0])}

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.exception_handler(AnyHTTPException)
    async def refused(_: Request, error: AnyHTTPException) -> Response:
        return error_reply(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return error_reply(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")

    @app.exception_handler(Overloaded)
    async def overloaded(_: Request, error: Overloaded) -> Response:
        return error_reply(429, str(error), {"Retry-After": "1"})

    app.include_router(routes)
    return app


def error_reply(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    # In ASCII, as the message may quote a lone surrogate.
    body = json.dumps({"error": message, "error_type": _ERROR_TYPES.get(status, "backend")})
    return Response(body, status, headers, "application/json")


class BodyLimit:
    """Refuses a large body by its stated length, or else as soon as too much of it has come."""

    def __init__(self, app: ASGIApp, max_bytes: int) -> None:
        self._app, self._max_bytes = app, max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        message, received = f"The request is over this server's limit of {self._max_bytes:,} bytes.", 0

        async def counting() -> Message:
            nonlocal received
            part = await receive()
            received += len(part.get("body", b""))
            if received > self._max_bytes:
                raise HTTPException(413, message)
            return part

        if scope["type"] == "http" and int(Headers(scope=scope).get("content-length", 0)) > self._max_bytes:
            await error_reply(413, message)(scope, receive, send)
        else:
            await self._app(scope, counting, send)
