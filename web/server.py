"""The console, run beside whatever else the process does."""

import logging
import os
import ssl
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import uvicorn
from fastapi import FastAPI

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
    alive: Pulse
    """For `/health`: false once the server has stopped turning."""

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
    context, alive = assemble(settings, database, inbox), Pulse(30)
    server = uvicorn.Server(_configuration(console, create_app(context), alive))
    with listen(console) as listener:
        url = public_url(console, listener.getsockname()[1])
        if url.startswith("http://") and host_name(url.removeprefix("http://")) not in LOOPBACK:
            log.warning("Passwords and pleas cross the network unencrypted. Set console.certificate.")
        with database.write() as connection:
            note_console(connection, url)
        chores = (context.watch.look, partial(tidy, database))
        works = [
            partial(server.run, [listener]),
            *(partial(repeat, c, CHORE_SECONDS, context.stop) for c in chores),
        ]
        threads = [threading.Thread(target=work, name="console", daemon=True) for work in works]
        for thread in threads:
            thread.start()
        try:
            yield Console(url, database, alive)
        finally:
            context.stop.set()
            server.should_exit = True
            for thread in threads:
                thread.join(2)


def _configuration(console: ConsoleSettings, app: FastAPI, alive: Pulse) -> uvicorn.Config:
    async def beat() -> None:
        alive.beat()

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
