"""What a request must pass before any work is done for it: the key, the page's sign-in, and the size limit."""

import secrets
from collections import deque
from typing import Annotated

from fastapi import Depends, FastAPI, Form, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..io.language import as_language, in_language, render
from .replies import error_reply

_COOKIE = "zhsim-session"
_MAX_SESSIONS = 1000


def _is_key(given: str, api_key: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), api_key.encode())


def key_checks(api_key: str | None) -> list:
    """A router's dependencies."""

    async def check_key(
        credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ) -> None:
        if credentials is None or not _is_key(credentials.credentials, str(api_key)):
            raise HTTPException(401, "Send the API key as `Authorization: Bearer KEY`.", {"WWW-Authenticate": "Bearer"})

    return [Depends(check_key)] if api_key else []


class SignIn:
    """The page's own form, as Gradio's demands a user name. A session lasts until it is ended or the server stops."""

    def __init__(self, app: FastAPI, api_key: str) -> None:
        self._sessions: deque[str] = deque(maxlen=_MAX_SESSIONS)

        @app.post("/sign-in", include_in_schema=False)
        async def sign_in(request: Request, key: Annotated[str, Form()] = "") -> Response:
            if not _is_key(key.strip(), api_key.strip()):
                return _form(request, was_wrong=True)
            self._sessions.append(session := secrets.token_urlsafe())
            reply = RedirectResponse("./", 303)
            reply.set_cookie(_COOKIE, session, httponly=True, samesite="strict", secure=request.url.scheme == "https")
            return reply

        @app.post("/sign-out", include_in_schema=False)
        async def sign_out(request: Request) -> Response:
            if session := self.session(request):
                self._sessions.remove(session)
            (reply := RedirectResponse("./", 303)).delete_cookie(_COOKIE)
            return reply

        def show_form(inner: ASGIApp) -> ASGIApp:
            async def call(scope: Scope, receive: Receive, send: Send) -> None:
                is_page = scope["type"] == "http" and (scope["method"], scope["path"]) == ("GET", "/")
                needs_key = is_page and not self.session(Request(scope))
                await (_form(Request(scope), was_wrong=False) if needs_key else inner)(scope, receive, send)

            return call

        app.add_middleware(show_form)

    def session(self, request: Request) -> str | None:
        session = request.cookies.get(_COOKIE)
        return session if session in self._sessions else None


def _form(request: Request, was_wrong: bool) -> Response:
    with in_language(as_language(request.headers.get("accept-language", ""))):
        page = render("serving/sign_in.html", was_wrong=was_wrong)
    return HTMLResponse(page, 401 if was_wrong else 200, {"Cache-Control": "no-store"})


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
