"""An HTTP endpoint, for an SMS gateway or another system to post to."""

import asyncio
import base64
import hmac
import logging
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ..core.errors import InputError, SettingsError
from ..core.handover import Stopped
from ..core.listener import listen_on
from ..core.settings import Settings
from ..core.settings.sources import EndpointSettings
from .credentials import bearer_token
from .options import Options
from .outlet import Outlet
from .submissions import MAX_BODY, TooMany, read_submission

log = logging.getLogger(__name__)

# Twilio gives up after 15 seconds, and it is better that a sender hears why.
PATIENCE_SECONDS = 12.0
_SHORTEST_TOKEN = 16
_BURST_SECONDS = 10
_AT_ONCE = 256
_BYTES_AT_ONCE = 8 * MAX_BODY


class _Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        headers = {
            401: {"WWW-Authenticate": 'Basic realm="Tocsin"'},
            429: {"Retry-After": "1"},
            503: {"Retry-After": "5"},
        }
        self.response = JSONResponse({"error": message}, status, headers.get(status))


class Endpoint:
    name = "http"
    live = True

    def __init__(self, settings: EndpointSettings, token: str, options: Options) -> None:
        self._settings, self._token, self._options = settings, token.encode(), options
        self._workers = ThreadPoolExecutor(16, "http")
        self._requests = self._bytes = 0
        self._paid_until = 0.0

    def run(self, outlet: Outlet) -> None:
        async def receive(request: Request) -> Response:
            try:
                return await self._receive(request, outlet)
            except _Refusal as refusal:
                return refusal.response

        async def tick() -> None:
            outlet.heard()
            server.should_exit = outlet.stop.is_set()

        configuration = uvicorn.Config(
            Starlette(routes=[Route("/posts", receive, methods=["POST"])]),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,  # an address may hold the token
            server_header=False,
            callback_notify=tick,
            timeout_notify=0,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(configuration)
        with self._listen() as listener, self._workers:
            outlet.about = f"Taking posts at http://{self._settings.host}:{listener.getsockname()[1]}/posts"
            log.info("%s", outlet.about)
            server.run([listener])
        outlet.pause(0)

    def _listen(self) -> socket.socket:
        host, port = self._settings.host, self._settings.port
        try:
            return listen_on(host, port)
        except OSError as error:
            raise SettingsError(
                f"Cannot listen on {host}:{port}: {error.strerror}. See sources.http."
            ) from None

    async def _receive(self, request: Request, outlet: Outlet) -> Response:
        if not any(hmac.compare_digest(shown, self._token) for shown in _tokens(request)):
            raise _Refusal(401, "Show the token as a Bearer token, as a Basic password, or as ?token=.")
        if self._paid_until - time.monotonic() > _BURST_SECONDS:
            raise _Refusal(429, f"More than {self._settings.posts_per_second:,} posts a second.")
        if self._requests >= _AT_ONCE:
            raise _Refusal(503, "Tocsin is behind. Send it again.")
        body = bytearray()
        self._requests += 1
        try:
            async with asyncio.timeout(10 * PATIENCE_SECONDS):
                await self._read(request, body)
            kind = request.headers.get("content-type", "")
            work = asyncio.get_running_loop().run_in_executor(self._workers, self._take, body, kind, outlet)
            return await asyncio.wait_for(work, PATIENCE_SECONDS)
        except (TimeoutError, Stopped, ClientDisconnect):
            raise _Refusal(503, "It could not be stored in time. Send it again.") from None
        finally:
            self._requests -= 1
            self._bytes -= len(body)

    async def _read(self, request: Request, body: bytearray) -> None:
        too_large = _Refusal(413, f"A request may have at most {MAX_BODY:,} bytes.")
        if int(request.headers.get("content-length", 0)) > MAX_BODY:
            raise too_large
        async for chunk in request.stream():
            body += chunk
            self._bytes += len(chunk)
            if len(body) > MAX_BODY:
                raise too_large
            if self._bytes > _BYTES_AT_ONCE:
                raise _Refusal(503, "Tocsin is behind. Send it again.")

    def _take(self, body: bytearray, content_type: str, outlet: Outlet) -> Response:
        try:
            submission = read_submission(bytes(body), content_type, self._options)
        except InputError as error:
            outlet.reject(str(error))
            raise _Refusal(413 if isinstance(error, TooMany) else 400, str(error)) from None
        cost = (len(submission.messages) + len(submission.rejected)) / self._settings.posts_per_second
        self._paid_until = max(self._paid_until, time.monotonic()) + cost
        for rejected in submission.rejected:
            # Not the reason, which lists the names given: in a malformed form, the name is the post.
            outlet.reject(f"Post {rejected['post']} of a request is left out. The sender is told why.")
        if submission.messages:
            outlet.put(submission.messages)
        if submission.from_twilio and submission.messages:
            # It takes anything else as an error or a reply.
            return Response("<Response/>", media_type="text/xml")
        answer = {
            "accepted": len(submission.messages),
            "rejected": submission.rejected,
            "warnings": submission.warnings,
        }
        return JSONResponse(answer, 200 if not submission.rejected else 207 if submission.messages else 400)


def _tokens(request: Request) -> list[bytes]:
    """Many gateways can be given nothing but a URL."""
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    shown = [request.query_params.get("token", "").encode()]
    if scheme.lower() == "bearer":
        shown.append(value.strip().encode())
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            shown.append(base64.b64decode(value).partition(b":")[2])
    return shown


def open_source(settings: Settings, options: Options) -> Endpoint:
    token = bearer_token(settings.sources.http.token, "TOCSIN_SOURCES__HTTP__TOKEN")
    if len(token) < _SHORTEST_TOKEN:
        raise SettingsError(f"TOCSIN_SOURCES__HTTP__TOKEN must have {_SHORTEST_TOKEN} characters or more.")
    return Endpoint(settings.sources.http, token, options)
