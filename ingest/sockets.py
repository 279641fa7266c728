"""A WebSocket whose every failure is one that `keep_trying` understands."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from websockets.exceptions import ConnectionClosed, InvalidStatus, InvalidURI, WebSocketException
from websockets.sync.client import ClientConnection, connect

from ..core.errors import SourceError
from .outlet import Outlet
from .retrying import Interrupted, refused

MAX_FRAME = 4_000_000
STALL_SECONDS = 30.0
_TICK = 0.5

# It logs each dropped connection with a traceback. We say so once, in words.
logging.getLogger("websockets.client").setLevel(logging.CRITICAL)


@contextmanager
def connected(service: str, url: str, headers: Mapping[str, str], advice: str) -> Iterator[ClientConnection]:
    """`advice` is what to do when the service turns us away for good."""
    try:
        with connect(
            url, additional_headers=headers, max_size=MAX_FRAME, open_timeout=STALL_SECONDS, close_timeout=1
        ) as socket:
            yield socket
    except InvalidStatus as error:
        status = error.response.status_code
        if status in (400, 401, 402, 403, 404):
            raise SourceError(f"{service} turns us away with HTTP {status}. {advice}") from None
        told = {name.lower(): value for name, value in error.response.headers.raw_items()}
        raise refused(service, status, told) from None
    except InvalidURI:
        raise SourceError(f"{service}'s address is no WebSocket URL. {advice}") from None
    except ConnectionClosed:
        raise Interrupted("closed", f"{service} closed the connection.") from None
    except (OSError, WebSocketException) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise Interrupted("network", f"{service} cannot be reached ({cause}).") from None


def frames(
    service: str, socket: ClientConnection, outlet: Outlet, may_be_quiet: bool
) -> Iterator[bytes | None]:
    """Each frame, and None now and then while none comes. If it `may_be_quiet`, a pong is a sign of life."""
    quiet = 0.0
    while True:
        try:
            frame = socket.recv(_TICK, decode=False)
        except TimeoutError:
            outlet.pause(0)
            quiet += _TICK
            if quiet >= STALL_SECONDS:
                if not (may_be_quiet and socket.ping().wait(STALL_SECONDS / 2)):
                    raise Interrupted("closed", f"{service} has gone silent.") from None
                quiet = 0
                outlet.heard()
            yield None
        else:
            quiet = 0
            outlet.heard()
            yield frame
