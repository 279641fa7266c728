"""Which workers have been heard from, and where the console is."""

from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, select

from .database import upsert
from .schema import facts, workers

_CONSOLE = "console_url"


class Worker(Struct, frozen=True):
    name: str
    seen_at: datetime
    model: str
    lag: int
    """Kafka records that it has yet to store."""


def workers_seen(connection: Connection, since: datetime) -> list[Worker]:
    columns = (workers.c[name] for name in Worker.__struct_fields__)
    rows = connection.execute(select(*columns).where(workers.c.seen_at >= since).order_by(workers.c.name))
    return [Worker(*row) for row in rows]


def note_console(connection: Connection, url: str) -> None:
    upsert(connection, facts, [{"name": _CONSOLE, "value": url}])


def last_console(connection: Connection) -> str | None:
    """The address of the console that started last."""
    url: str | None = connection.scalar(select(facts.c.value).where(facts.c.name == _CONSOLE))
    return url
