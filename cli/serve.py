"""`tocsin serve`: the console alone."""

from contextlib import closing
from typing import Annotated

import typer


def command(
    host: Annotated[str | None, typer.Option(help="Where to listen. Unset, console.host: loopback.")] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Unset, 8470 or the next free one.")
    ] = None,
) -> None:
    """Serve the operators' console and its API."""
    from ..agents.inbox import open_inbox
    from ..core.service import Service
    from ..core.settings import load_settings
    from ..storage.database import open_database
    from ..web import webhook
    from ..web.server import serving

    settings = load_settings()
    if host:
        settings = settings.model_copy(update={"console": settings.console.model_copy(update={"host": host})})
    # What the console hands over goes straight to the database, so that it works while the broker is away.
    direct = settings.model_copy(update={"kafka": None})
    with (
        Service(settings, "console") as service,
        closing(open_database(settings, service.stop)) as database,
        open_inbox(direct, service.stop, database) as inbox,
        serving(settings, database, inbox, port) as console,
    ):
        service.check("console", console.alive)
        console.announce(service=True)
        webhook.start(settings, database, service, console.url)
        service.wait()
