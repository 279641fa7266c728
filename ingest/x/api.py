"""tweepy's clients, with time-outs, and with X's refusals told apart."""

import logging
from collections.abc import Callable, Iterator
from typing import Any

import requests
import tweepy
from requests.adapters import HTTPAdapter

from ...core.errors import SourceError
from ..payload import at, parse, text_at
from ..retrying import Interrupted, refused
from .payloads import FIELDS

# X sends a keep-alive every 20 seconds.
STALL_SECONDS = 25.0
MAX_LINE = 2_000_000
_TWEEPY_HOST = "https://api.twitter.com"

# At its debug level it logs the bearer token.
logging.getLogger("tweepy").setLevel(logging.WARNING)


class BadRequest(SourceError):
    """X refuses this request, though it may take others."""


class _Adapter(HTTPAdapter):
    """tweepy's host is fixed, and its requests would wait for ever."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url.rstrip("/")

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:  # type: ignore[override]
        request.url = self._url + str(request.url).removeprefix(_TWEEPY_HOST)
        options["proxies"] = requests.utils.get_environ_proxies(request.url)
        options["timeout"] = STALL_SECONDS
        response = super().send(request, **options)
        if not 200 <= response.status_code < 300:
            with response:
                raise _refusal(response)
        return response


def _refusal(response: requests.Response) -> Exception:
    status, problem = response.status_code, parse(response.content)
    if status == 401:
        return SourceError("X refuses the bearer token (HTTP 401). Check TOCSIN_SOURCES__X__BEARER_TOKEN.")
    if status == 402:
        return SourceError(
            "The X account's balance is empty (HTTP 402). Buy credits in X's developer console."
        )
    if str(at(problem, "type")).endswith("usage-capped"):
        return SourceError("The X account has reached its usage cap. See X's developer console.")
    if status in (400, 403):
        detail = text_at(problem, "errors", 0, "message") or text_at(problem, "detail") or ""
        return BadRequest(f"X refuses the request (HTTP {status}): {detail[:300]!r}")
    if at(problem, "connection_issue") == "TooManyConnections":
        return Interrupted("limit", "X allows one stream for an app, and another is connected.")
    return refused("X", status, response.headers)


def _unreachable(error: Exception) -> Interrupted:
    return Interrupted("network", f"X cannot be reached ({type(error).__name__}).")


def ask(request: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Make one of tweepy's requests. Raises `Interrupted` or `SourceError`."""
    try:
        return request(*arguments, **options)
    except requests.RequestException as error:
        raise _unreachable(error) from None


class Api:
    def __init__(self, url: str, token: str) -> None:
        self._url, self._token = url, token

    def client(self) -> tweepy.Client:
        """One for each thread."""
        return self._mounted(tweepy.Client(self._token, return_type=dict))

    def rules_client(self) -> tweepy.StreamingClient:
        return self._mounted(tweepy.StreamingClient(self._token, return_type=dict))

    def listen(self, on_connect: Callable[[], None], on_line: Callable[[bytes], None]) -> None:
        """Read the filtered stream over one connection, until something raises. A keep-alive is empty."""
        connection = self._mounted(_Connection(self._token, on_connect, on_line))
        connection.filter(**FIELDS)
        if isinstance(connection.ending, requests.RequestException):
            raise _unreachable(connection.ending)
        raise connection.ending

    def _mounted(self, client: Any) -> Any:
        client.session.mount(_TWEEPY_HOST, _Adapter(self._url))
        return client


class _Connection(tweepy.StreamingClient):  # type: ignore[misc]
    """Left alone, tweepy reconnects with no pause, and swallows whatever a handler raises."""

    def __init__(self, token: str, on_connect: Callable[[], None], on_line: Callable[[bytes], None]) -> None:
        super().__init__(token)
        self._on_connect, self.on_data = on_connect, on_line
        self.ending: Exception = Interrupted("network", "X cannot be reached.")
        self.session.hooks["response"].append(_read_as_it_comes)

    def on_connect(self) -> None:
        self.max_retries = -1
        self.ending = Interrupted("closed", "The stream from X was closed, or went silent.")
        self._on_connect()

    def on_keep_alive(self) -> None:
        self.on_data(b"")

    def on_connection_error(self) -> None:
        self.disconnect()

    def on_closed(self, response: object) -> None:
        self.disconnect()

    def on_exception(self, exception: Exception) -> None:
        self.ending = exception


def _read_as_it_comes(response: requests.Response, **_: object) -> None:
    """requests would hold a post back until its buffer is full, and hold a line of any length."""

    def chunks(**_: object) -> Iterator[bytes]:
        unended = 0
        while chunk := response.raw.read1(1 << 16, decode_content=True):
            unended = len(chunk.rpartition(b"\n")[2]) + (0 if b"\n" in chunk else unended)
            if unended > MAX_LINE:
                raise Interrupted("closed", f"X sent a line of more than {MAX_LINE:,} bytes.")
            yield chunk

    response.iter_content = chunks  # type: ignore[method-assign,assignment]
