"""Access control, request size limits and security headers."""

import ipaddress
import secrets
from collections.abc import Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

API_PREFIX = "/api"
MAX_BODY_BYTES = 64 * 1024
MAX_QUERY_BYTES = 32 * 1024

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_SECURITY_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

_Rejection = tuple[int, str]
"""An HTTP status and an error message."""


def is_loopback(host: str) -> bool:
    """Return whether `host` is localhost or a loopback address.

    Names are not resolved, because a domain's owner can point it at this machine (DNS rebinding).
    """
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class SecurityMiddleware:
    """Requires a loopback Host header if `token` is None, and else the token on API requests."""

    def __init__(
        self, app: ASGIApp, token: str | None, format_message: Callable[[str], str]
    ) -> None:
        self._app = app
        self._token = token
        self._format_message = format_message

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            rejection = self._check_access(scope["path"], headers) or _check_size(scope, headers)
            if rejection:
                status, detail = rejection
                challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
                app = JSONResponse({"detail": self._format_message(detail)}, status, challenge)
        await app(scope, receive, send_with_headers)

    def _check_access(self, path: str, headers: Headers) -> _Rejection | None:
        host = headers.get("host", "")
        host_name, _, port = host.rpartition(":")
        if self._token is None and not is_loopback(host_name if port.isdigit() else host):
            return 403, f"this server accepts localhost, not {host!r}; other hosts need `token`"
        if not path.startswith(f"{API_PREFIX}/"):
            return None  # static files contain no data
        is_same_origin = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
        if not is_same_origin or headers.get("sec-fetch-site") not in (None, "same-origin", "none"):
            return 403, "cross-origin requests may not use this API; open the server's own page"
        if self._token is not None:
            scheme, _, credentials = headers.get("authorization", "").partition(" ")
            is_valid = secrets.compare_digest(credentials.encode(), self._token.encode())
            if not (is_valid and scheme.lower() == "bearer"):
                return 401, "the token is missing or wrong; send Authorization: Bearer TOKEN"
        return None


def _check_size(scope: Scope, headers: Headers) -> _Rejection | None:
    if len(scope["query_string"]) > MAX_QUERY_BYTES:
        return 414, f"the query is longer than {MAX_QUERY_BYTES:,} bytes; shorten it"
    if "transfer-encoding" in headers:
        return 411, "a body must state its length; send Content-Length"
    if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return 413, f"the body is larger than {MAX_BODY_BYTES:,} bytes; send one verdict at a time"
    return None
