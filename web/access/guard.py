"""What is checked of every request, and said on every response."""

import logging
import time

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...core import metrics
from ...core.service import describe
from ...core.settings.console import ConsoleSettings, origin
from ..address import host_name, known_hosts

log = logging.getLogger(__name__)


def _headers(settings: ConsoleSettings) -> dict[str, str]:
    tiles = f" {origin(settings.tiles)}" if settings.tiles else ""
    return {
        "Content-Security-Policy": (
            f"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'{tiles}; "
            "connect-src 'self'; font-src 'self'; base-uri 'none'; form-action 'none'; "
            "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
        ),
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }


class Guard:
    def __init__(self, app: ASGIApp, settings: ConsoleSettings) -> None:
        self._app = app
        self._hosts = known_hosts(settings)
        self._headers = _headers(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, answered = time.perf_counter(), False
        api = scope["path"].startswith("/api/")

        async def answer(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                headers = MutableHeaders(scope=message)
                headers.update(self._headers)
                headers["Cache-Control"] = "no-store" if api else "no-cache"
                route = getattr(scope.get("route"), "path", "unknown") if api else "page"
                metrics.HTTP_SECONDS.labels(route, message["status"]).observe(time.perf_counter() - began)
            await send(message)

        try:
            return await (self._refusal(HTTPConnection(scope), api) or self._app)(scope, receive, answer)
        except Exception as error:
            log.error("A request failed: %s.", describe(error))
        # A response that has begun is left unfinished, so that a cut-off export is not taken for whole.
        if not answered:
            await _problem(500, "Tocsin failed at this. Its log says where.")(scope, receive, answer)
        return None

    def _refusal(self, request: HTTPConnection, api: bool) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host_name(host) not in self._hosts:
            return _problem(
                400, "The console does not go by this name. Set console.url to the address that you use."
            )
        if api and _cross_site(request, host):
            return _problem(403, "Another site's page may not call the console.")
        return None


def _cross_site(request: HTTPConnection, host: str) -> bool:
    """Another port of this host counts as another site. A program sends neither header."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    sender = request.headers.get("origin")
    return sender is not None and sender.lower().partition("://")[2] != host


def _problem(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)
