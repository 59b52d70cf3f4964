"""What a request must pass before any work is done for it."""

import json
from typing import Any

from fastapi import HTTPException
from fastapi.responses import Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_ERROR_TYPES = {400: "empty", 401: "unauthorized", 413: "validation", 422: "validation", 429: "overloaded"}


def error_reply(status: int, message: str, headers: Any = None) -> Response:
    # In ASCII, as the message may quote a lone surrogate.
    body = json.dumps({"error": message, "error_type": _ERROR_TYPES.get(status, "backend")})
    return Response(body, status, headers, "application/json")


class BodyLimit:
    """Refuses a large body by its stated length, or else as soon as too much of it has come."""

    def __init__(self, app: ASGIApp, most_bytes: int) -> None:
        self._app, self._most_bytes = app, most_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        message, received = f"The request is over this server's limit of {self._most_bytes:,} bytes.", 0

        async def counting() -> Message:
            nonlocal received
            part = await receive()
            received += len(part.get("body", b""))
            if received > self._most_bytes:
                raise HTTPException(413, message)
            return part

        if scope["type"] == "http" and int(Headers(scope=scope).get("content-length", 0)) > self._most_bytes:
            await error_reply(413, message)(scope, receive, send)
        else:
            await self._app(scope, counting, send)
