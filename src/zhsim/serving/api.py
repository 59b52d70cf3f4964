"""The HTTP application, with zhsim's own routes."""

import asyncio
from importlib.metadata import version
from typing import Any, Literal

from fastapi import APIRouter, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException as AnyHTTPException

from ..comparison.comparing import ChangeRecord, records
from ..io.documents.blocks import Document
from ..modeling.tokenization_zhsim import SIDES
from ..search.searching import Hit
from .access import key_checks
from .batcher import Overloaded
from .compatible import add_compatible_routes
from .replies import error_reply, naming_texts, while_connected
from .schemas import CompareRequest, Error, SearchRequest
from .service import Service, Unavailable


def make_api(service: Service, api_key: str | None) -> FastAPI:
    app = FastAPIOffline(title="zhsim", version=version("zhsim"), redoc_url=None)
    errors: dict[int | str, Any] = {status: {"model": Error} for status in (413, 422, 429)}
    routes = APIRouter(dependencies=key_checks(api_key), responses=errors)
    add_compatible_routes(routes, service)

    @routes.post("/search")
    async def search(request: SearchRequest, client: Request) -> list[Hit]:
        """The index's entries that match the query, best first. An empty list means no match."""
        if service.index is None:
            raise HTTPException(404, "This server has no index. Start it with one.")
        with naming_texts([request.query], "query", "query"):
            return (await while_connected(client, service.search(request.query, request.top_k, request.threshold)))[0]

    @routes.post("/compare")
    async def compare(request: CompareRequest, client: Request) -> dict[Literal["changes"], list[ChangeRecord]]:
        """Every change from one plain text to another."""
        documents = await asyncio.to_thread(lambda: [*map(Document.from_text, (request.text, request.text_pair))])
        try:
            work = service.compare(documents, SIDES)
        except ValueError as error:
            raise HTTPException(422, str(error)) from error
        return {"changes": records((await while_connected(client, work))[0])}

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.exception_handler(AnyHTTPException)
    async def refused(_: Request, error: AnyHTTPException) -> Response:
        return error_reply(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        place = (str(part) for part in first["loc"] if not str(part).endswith("Request"))  # not a union's member
        return error_reply(422, f"{'.'.join(place)}: {first['msg']}")

    @app.exception_handler(Overloaded)
    async def overloaded(_: Request, error: Overloaded) -> Response:
        return error_reply(429, str(error), {"Retry-After": "1"})

    @app.exception_handler(Unavailable)
    async def unavailable(_: Request, error: Unavailable) -> Response:
        return error_reply(503, str(error))

    app.include_router(routes)
    return app
