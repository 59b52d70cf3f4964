"""What the routes share: waiting for work, and the shape of an error."""

import asyncio
import json
from collections.abc import Iterator, Mapping, Sized
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from fastapi import HTTPException, Request
from fastapi.responses import Response

from ..modeling.tokenization_zhsim import SIDES, TextError
from .schemas import MAX_TEXTS

_ERROR_TYPES = {400: "empty", 401: "unauthorized", 413: "validation", 422: "validation", 429: "overloaded"}


async def while_connected(client: Request, work: Future) -> list:
    """The result of `work`, which is cancelled if the client goes away first."""
    # The body has been read, so the next message can only be the disconnection.
    result, gone = asyncio.wrap_future(work), asyncio.ensure_future(client.receive())
    with suppress(asyncio.CancelledError):  # the server is shutting down
        await asyncio.wait([result, gone], return_when=asyncio.FIRST_COMPLETED)
    gone.cancel()
    if result.cancel():
        raise HTTPException(503, "The request was cancelled.")
    return result.result()


@contextmanager
def naming_texts(texts: Sized, name: str, first_name: str | None = None) -> Iterator[None]:
    """Refuse too few or too many `texts`, and name a bad one. With `first_name`, they are the pairs' second sides."""
    if not 0 < len(texts) <= MAX_TEXTS:
        raise HTTPException(413 if texts else 400, f"{name} must have from 1 to {MAX_TEXTS:,} texts.")
    try:
        yield
    except TextError as error:
        row, side, problem = error.args
        raise HTTPException(422, f"{(side == SIDES[0] and first_name) or f'{name}[{row}]'}: {problem}") from error


def error_reply(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    # In ASCII, as the message may quote a lone surrogate.
    body = json.dumps({"error": message, "error_type": _ERROR_TYPES.get(status, "backend")})
    return Response(body, status, headers, "application/json")
