"""The console, run beside whatever else the process does."""

import asyncio
import logging
import os
import ssl
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import uvicorn
from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool

from ..core.errors import SettingsError
from ..core.handover import Inbox
from ..core.service import Pulse
from ..core.settings import Settings
from ..core.settings.console import ConsoleSettings
from ..storage import users
from ..storage.database import Database
from ..storage.desk.hooks import tidy
from ..storage.liveness import note_console
from .access import accounts, credentials
from .address import LOOPBACK, host_name, listen, public_url
from .app import create_app
from .context import assemble
from .watch import repeat

log = logging.getLogger(__name__)

CHORE_SECONDS = 1


@dataclass(frozen=True)
class Console:
    url: str
    database: Database
    alive: Callable[[], bool]
    """For `/health`: false while the server or a chore is stuck."""

    def sign_in_link(self, life: timedelta = credentials.LINK_LIFE) -> str:
        """Signs in the admin `owner`, once."""
        return credentials.sign_in_link(self.database, self.url, accounts.owner(self.database), life)

    def announce(self, open_browser: bool = False, service: bool = False) -> None:
        """Say where the console is. A service's log, or a team's, gets no sign-in link; a terminal does."""
        with self.database.read() as connection:
            team = any(user.name != accounts.OWNER for user in users.everyone(connection))
        if (service or team) and not sys.stderr.isatty():
            print(f"The console is at {self.url}. `tocsin users link` makes a sign-in link.", file=sys.stderr)
            return
        link = self.sign_in_link()
        print(
            f"\nOpen the console. This link signs you in once, within the hour:\n\n    {link}\n",
            file=sys.stderr,
        )
        if open_browser and _has_browser():
            # A link of its own, so that the printed one is still good.
            link = self.sign_in_link(timedelta(minutes=2))
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()


@contextmanager
def serving(
    settings: Settings, database: Database, inbox: Inbox, port: int | None = None
) -> Iterator[Console]:
    """Serve in threads until the block ends. They also expire claims and set the console's gauges."""
    console = settings.console if port is None else settings.console.model_copy(update={"port": port})
    context = assemble(settings, database, inbox)
    pulses = answering, watching, tidying = [Pulse(settings.worker.stuck_seconds) for _ in range(3)]
    server = uvicorn.Server(_configuration(console, create_app(context), answering))
    with listen(console) as listener:
        url = public_url(console, listener.getsockname()[1])
        if url.startswith("http://") and host_name(url.removeprefix("http://")) not in LOOPBACK:
            log.warning("Passwords and pleas cross the network unencrypted. Set console.certificate.")
        with database.write() as connection:
            note_console(connection, url)
        works = [
            partial(server.run, [listener]),
            partial(repeat, context.watch.look, CHORE_SECONDS, context.stop, watching),
            partial(repeat, partial(tidy, database), CHORE_SECONDS, context.stop, tidying),
        ]
        threads = [threading.Thread(target=work, name="console", daemon=True) for work in works]
        for thread in threads:
            thread.start()
        try:
            yield Console(url, database, lambda: all(pulse() for pulse in pulses))
        finally:
            context.stop.set()
            server.should_exit = True
            for thread in threads:
                thread.join(2)


def _configuration(console: ConsoleSettings, app: FastAPI, alive: Pulse) -> uvicorn.Config:
    beating: asyncio.Task[None] | None = None

    async def beat() -> None:
        """Through the routes' threads, which can all be stuck while the event loop turns."""
        nonlocal beating
        if beating is None or beating.done():
            beating = asyncio.create_task(run_in_threadpool(alive.beat))

    configuration = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="warning",
        access_log=False,  # an address holds what an operator searched for
        server_header=False,
        forwarded_allow_ips=list(console.trusted_proxies),
        timeout_keep_alive=60,
        timeout_graceful_shutdown=1,
        timeout_notify=1,
        callback_notify=beat,
        ssl_certfile=console.certificate and console.certificate.expanduser(),
        ssl_keyfile=console.key and console.key.expanduser(),
    )
    try:
        configuration.load()
    except OSError as error:
        cause = "they are not a PEM pair" if isinstance(error, ssl.SSLError) else error.strerror
        raise SettingsError(
            f"Cannot use the certificate {console.certificate} and its key: {cause}."
        ) from None
    return configuration


def _has_browser() -> bool:
    """With no display, Python would start a text browser in this terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
