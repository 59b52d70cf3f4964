"""Puts the routes, the page and the guards together, and runs them."""

import logging
import os
import socket
from ipaddress import ip_address
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..runtime.extras import require_extra
from ..runtime.loading import ModelSource
from ..search.indexing import IndexSource
from . import HOST, MAX_BODY_BYTES, MAX_QUEUE, PORT
from .service import Service

logger = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 5  # for the requests under way, so that a long document cannot outlast Ctrl-C

if TYPE_CHECKING:
    from fastapi import FastAPI
    from gradio import Blocks


def create_app(
    model: ModelSource = None,
    index: IndexSource | None = None,
    *,
    reranker: ModelSource = None,
    api_key: str | None = None,
    max_body_bytes: int = MAX_BODY_BYTES,
    max_queue: int = MAX_QUEUE,
    page: bool = True,
) -> "FastAPI":
    """The server as a FastAPI application.

    Args:
        model: What embeds texts and scores pairs. By default the index's, or else the default model.
        index: What /search looks in.
        reranker: A trained ERAMM, to score pairs and rank questions instead. By default the index's.
        api_key: Demanded as a Bearer token by all but /health and /docs, and to sign in to the page.
        max_body_bytes: A larger request gets 413.
        max_queue: With this many requests waiting, the next gets 429.
        page: Serve the Gradio page at /.
    """
    require_extra("serve", "Serving")
    from .access import BodyLimit, SignIn
    from .api import make_api

    if api_key is not None and not api_key.strip():
        raise ValueError("The API key is blank. Give a key, or none.")
    service = Service(model, index, reranker, max_queue)
    app = make_api(service, api_key)
    if page:
        gradio, module = _import_page()
        session = None if api_key is None else SignIn(app, api_key).session
        blocks = module.make_page(service, can_sign_out=api_key is not None)
        app = gradio.mount_gradio_app(app, blocks, "/", auth_dependency=session, **module.page_style(max_body_bytes))
    app.add_middleware(BodyLimit, max_bytes=max_body_bytes)
    return app


def create_page(model: ModelSource = None, index: IndexSource | None = None) -> "Blocks":
    """The page alone, as Gradio `Blocks`, for a Hub Space."""
    require_extra("serve", "The page")
    return _import_page()[1].make_page(Service(model, index, None, MAX_QUEUE))


def serve(
    model: ModelSource = None, index: IndexSource | None = None, *, host: str = HOST, port: int = PORT, **options: Any
) -> None:
    """Run `create_app(model, index, **options)` until interrupted."""
    require_extra("serve", "Serving")
    import uvicorn
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    # Bound first, so that a port in use is reported before the models load.
    with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = listener.getsockname()[:2]
        app, shown = create_app(model, index, **options), f"[{host}]" if ":" in host else host
        if ip_address(address).is_loopback and not options.get("api_key"):
            # Or any web page could read the index, by pointing a name of its own at this address.
            app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", shown, address])
        elif not options.get("api_key"):
            logger.warning("Warning: anyone who can reach %s can use this server. Set ZHSIM_API_KEY.", host)
        logger.info("Serving on http://%s:%d, with the API's docs at /docs.", shown, port)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SHUTDOWN_SECONDS)
        uvicorn.Server(config).run([listener])


def _import_page() -> tuple[ModuleType, ModuleType]:
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # Gradio reads it in places that its argument does not reach
    import gradio

    from . import page

    return gradio, page
