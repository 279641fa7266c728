"""Where the console listens, and the names that it goes by."""

import errno
import socket
from urllib.parse import urlsplit

from ..core.errors import SettingsError
from ..core.listener import listen_on
from ..core.settings.console import DEFAULT_PORT, ConsoleSettings, origin

LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
_EVERY_INTERFACE = ("0.0.0.0", "::")
_SPARE_PORTS = 20


def listen(settings: ConsoleSettings) -> socket.socket:
    """A port that the user chose, or that operators have been told, is never swapped for another."""
    chosen = settings.port is not None or settings.url is not None
    ports = [_port(settings)] if chosen else [*range(DEFAULT_PORT, DEFAULT_PORT + _SPARE_PORTS), 0]
    for port in ports:
        try:
            return listen_on(settings.host, port)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise SettingsError(
                    f"The console cannot listen on {settings.host}:{port}: {error.strerror}."
                ) from None
    raise SettingsError(f"Port {ports[0]} is in use, perhaps by another Tocsin. Stop that, or give --port.")


def public_url(settings: ConsoleSettings, port: int | None = None) -> str:
    if settings.url:
        return settings.url
    host = "localhost" if settings.host in _EVERY_INTERFACE else settings.host
    host = f"[{host}]" if ":" in host else host
    return f"{'https' if settings.certificate else 'http'}://{host}:{port or _port(settings)}"


def known_hosts(settings: ConsoleSettings) -> frozenset[str]:
    """Any other name may be a stranger's, pointed at this machine to get past the browser's rules."""
    named = (public_url(settings).partition("://")[2], *settings.allowed_hosts)
    return (LOOPBACK | {host_name(host) for host in named}) - {""}


def host_name(host: str) -> str:
    """Without its port; empty if it is malformed."""
    try:
        address = origin(f"http://{host}")
    except ValueError:
        return ""
    return (urlsplit(address).hostname or "") if address == f"http://{host.lower()}" else ""


def _port(settings: ConsoleSettings) -> int:
    return DEFAULT_PORT if settings.port is None else settings.port
