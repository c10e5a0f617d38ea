"""The ASGI application: the API, the static page and their middleware."""

import asyncio
import mimetypes
from collections.abc import Callable

from fastapi import FastAPI
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from factfill import __version__
from factfill.web.error_handlers import ERROR_HANDLERS
from factfill.web.html_report import STATIC_DIRECTORY
from factfill.web.middleware import SecurityMiddleware
from factfill.web.model_loader import ModelLoader
from factfill.web.routes import router


def create_app(
    loader: ModelLoader, token: str | None = None, format_message: Callable[[str], str] = str
) -> FastAPI:
    """Create the application that serves the model of `loader`.

    Args:
        token: the bearer token that the API requires. If None, only loopback hosts are served.
        format_message: applied to each library error and note before it is sent.
    """
    app = FastAPI(
        title="factfill",
        description="If the server has a token, send it as Authorization: Bearer TOKEN. "
        "An invalid request gets a 4xx status, with its cause in the field detail.",
        version=__version__,
        docs_url=None,  # FastAPI's two documentation pages load their scripts from a CDN
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=ERROR_HANDLERS,
    )
    app.state.loader = loader
    app.state.format_message = format_message
    app.state.audit_lock = asyncio.Lock()
    app.add_middleware(SecurityMiddleware, token=token, format_message=format_message)
    app.include_router(router)
    app.add_route("/", lambda _: FileResponse(STATIC_DIRECTORY / "index.html"))
    app.add_route("/docs", lambda _: RedirectResponse("./#/api"))
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may map it differently
    app.mount("/static", StaticFiles(directory=STATIC_DIRECTORY))
    return app
