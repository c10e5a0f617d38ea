"""The listening socket, the access token and the Uvicorn server."""

import logging
import re
import secrets
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from factfill.errors import FactfillError
from factfill.runtime.threads import limit_blas_threads
from factfill.web.middleware import is_loopback

logger = logging.getLogger("factfill")

MIN_TOKEN_LENGTH = 16
SHUTDOWN_TIMEOUT_SECONDS = 5
"""A page's polling keeps alive a connection that is accepted during the shutdown."""


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        signal.signal(sig, signal.SIG_DFL)  # a second Ctrl+C does not wait for a running audit


def resolve_token(host: str, token: str | None) -> str | None:
    """Validate and return `token`. If it is None, generate one unless `host` is loopback."""
    if token is None:
        return None if is_loopback(host) else secrets.token_urlsafe(24)
    if not re.fullmatch(rf"[\w.~-]{{{MIN_TOKEN_LENGTH},}}", token, re.ASCII):
        raise FactfillError(
            f"`token` needs {MIN_TOKEN_LENGTH} or more characters, all of them ASCII letters, "
            "digits or . _ ~ -; choose another"
        )
    return token


def create_listener(host: str, port: int) -> socket.socket:
    """Return a listening TCP socket. Port 0 selects a free port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise FactfillError(
            f"cannot listen on {host} port {port}: {cause}; "
            "choose another `host` or `port`, or `port=0` for any free port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # avoids 40 ms per response
    return listener


def run_server(
    app: ASGIApp, listener: socket.socket, token: str | None, on_ready: Callable[[str], object]
) -> None:
    """Serve `app` until interrupted. `on_ready` gets the page's URL, which includes `token`."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
    )
    host, port = listener.getsockname()[:2]
    if not is_loopback(host):
        logger.warning("the token and the facts are sent unencrypted; use an HTTPS proxy or SSH")
    logger.info("Ctrl+C stops the server. Each verdict is saved immediately.")
    logger.setLevel(logging.WARNING)  # each query would log notes that the page already shows
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    # Browsers do not send the URL fragment, so the token appears in no access log.
    on_ready(f"{url}#token={token}" if token else url)
    # The BLAS limit is process-wide: a request that ends must not restore it during another.
    with limit_blas_threads(), suppress(KeyboardInterrupt):
        _Server(config).run([listener])
