"""What every service has: a log, a clean stop, threads that fail loudly, `/metrics` and `/health`."""

import json
import logging
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Collection
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import inf
from pathlib import Path
from types import TracebackType
from typing import Protocol, Self, TypeVar

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from . import metrics
from .errors import ModelError, SettingsError, TocsinError
from .handover import Stopped
from .settings import Settings

log = logging.getLogger(__name__)

PORTS = {"run": 9460, "worker": 9461, "ingest": 9462, "console": 9463, "trainer": 9464}
# Docker kills a container 10 s after its SIGTERM. Whatever is cut short was not yet acknowledged.
GRACE_SECONDS = 8
_ROOT = str(Path(__file__).parent.parent)


class Closable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=Closable)


class Pulse:
    """A loop beats it on each turn. As a health check, it fails after `seconds` with no beat."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.beat()

    def beat(self) -> None:
        self._last = time.monotonic()

    def __call__(self) -> bool:
        return time.monotonic() - self._last < self._seconds


class Service:
    """Use it with `with`, on the main thread. SIGTERM and Ctrl-C set `stop`; a second one ends the process.

    Leaving the block sets `stop`, waits for the threads, and raises the first failure of any of them.
    `Stopped` is no failure.
    """

    def __init__(self, settings: Settings, name: str) -> None:
        """`name` is a key of `PORTS`."""
        self.stop = threading.Event()
        self.interrupted = False
        self.scraped_at = -inf
        self._settings, self._name = settings, name
        self._checks: dict[str, Callable[[], bool]] = {"running": lambda: self._failure is None}
        self._threads: list[threading.Thread] = []
        self._failure: BaseException | None = None
        self._undo = ExitStack()

    def check(self, name: str, healthy: Callable[[], bool]) -> None:
        """`/health` answers 503 while `healthy` is false. It must not block."""
        self._checks[name] = healthy

    def start(self, name: str, work: Callable[[], object]) -> threading.Thread:
        """Run `work` in a thread, to return soon after `stop` is set. If it raises, the service ends."""

        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                self.fail(error)

        thread = threading.Thread(target=guarded, name=name, daemon=True)
        thread.start()  # before it is listed: another thread may be joining the list
        self._threads.append(thread)
        return thread

    def closing(self, thing: C) -> C:
        """Close `thing` once the threads have ended."""
        self._undo.callback(thing.close)
        return thing

    def fail(self, error: BaseException) -> None:
        if isinstance(error, ModelError):
            metrics.MODEL_ERRORS.inc()
        if not isinstance(error, Stopped):
            self._failure = self._failure or error
        self.stop.set()

    def wait(self) -> None:
        """Until a signal, a failure or `stop.set()`."""
        self.stop.wait()

    def join(self) -> None:
        """Stop, and give the threads time to end. Call it before closing what they use."""
        self.stop.set()
        deadline = time.monotonic() + GRACE_SECONDS
        while self._threads:
            self._threads.pop().join(max(0, deadline - time.monotonic()))

    def failing(self, among: Collection[str] = ()) -> list[str]:
        checks = list(self._checks.items())
        return [name for name, healthy in checks if (not among or name in among) and not healthy()]

    def __enter__(self) -> Self:
        start_logging()
        for number in (signal.SIGINT, signal.SIGTERM):
            self._undo.callback(signal.signal, number, signal.signal(number, self._signalled))
        server = self._listen()
        threading.Thread(target=server.serve_forever, args=(3600,), name="metrics", daemon=True).start()
        if self._name != "run":
            metrics.SERVICE_UP.labels(self._name).set(1)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        if error:
            self.fail(error)
        with self._undo:
            self.join()
            if self._failure:
                self._await_scrape()
        if self._failure is None:
            return True
        if isinstance(self._failure, TocsinError) or not isinstance(self._failure, Exception):
            raise self._failure
        raise TocsinError(f"Stopped by a fault in Tocsin: {describe(self._failure)}.") from None

    def _await_scrape(self) -> None:
        """If Prometheus has been reading the metrics, let it read what went wrong."""
        began = time.monotonic()
        if began - self.scraped_at < 120:
            log.error("Stopping on a failure, once Prometheus has seen it.")
            while self.scraped_at < began and time.monotonic() - began < 20 and not self.interrupted:
                time.sleep(0.1)

    def _signalled(self, number: int, _: object) -> None:
        if self.interrupted:
            os._exit(128 + number)
        self.interrupted = True
        # The main thread, on which this runs, may be holding the event's own lock.
        threading.Thread(target=self.stop.set).start()

    def _listen(self) -> ThreadingHTTPServer:
        host, chosen = self._settings.metrics_host, self._settings.metrics_port
        port = PORTS[self._name] if chosen is None else chosen

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        class Handler(_Handler):
            service = self

        try:
            server = Server((host, port), Handler)
        except OSError as error:
            try:
                server = Server((host, 0), Handler)
            except OSError:
                raise SettingsError(f"Cannot listen on metrics_host {host}: {error.strerror}.") from None
            log.warning("Cannot use port %d for metrics: %s.", port, error.strerror)
        log.info("Metrics are at http://%s:%d/metrics", host, server.server_port)
        return server


class _Handler(BaseHTTPRequestHandler):
    timeout = 10
    service: Service

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            moment = time.monotonic()
            self._answer(200, CONTENT_TYPE_PLAIN_0_0_4, generate_latest())
            self.service.scraped_at = moment
        elif path == "/health":
            failing = self.service.failing()
            self._answer(
                503 if failing else 200, "application/json", json.dumps({"failing": failing}).encode()
            )
        else:
            self.send_error(404)

    def log_message(self, *_: object) -> None:
        pass

    def _answer(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def describe(error: BaseException) -> str:
    """An error's type and place. Its message is left out, because it may quote a post."""
    frames: list[traceback.FrameSummary] = traceback.extract_tb(error.__traceback__)
    frames = [frame for frame in frames[:-1] if frame.filename.startswith(_ROOT)][-3:] + frames[-1:]
    places = " < ".join(
        f"{frame.filename.rpartition(os.sep)[2]}:{frame.lineno}" for frame in reversed(frames)
    )
    return f"{type(error).__name__} at {places}" if places else type(error).__name__


class _Formatter(logging.Formatter):
    converter = staticmethod(time.gmtime)

    def formatException(self, info: tuple[object, BaseException | None, object]) -> str:
        return f"  {describe(info[1])}" if info[1] else ""


def start_logging() -> None:
    """To standard error, in UTC: Tocsin's own notes, and the warnings of its libraries."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("tocsin").setLevel(logging.INFO)
    # These log each retry, some with the record in hand. Tocsin says once that it is waiting.
    for name in ("kafka", "aiokafka", "faust", "mode", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
