"""The workers' heartbeats, by which a quiet feed is known to be alive; and where the console is."""

from datetime import datetime, timedelta

from msgspec import Struct
from sqlalchemy import Connection, delete, select

from ..core.post import now
from .database import upsert
from .schema import facts, workers

# A worker that was killed leaves its row, which tells the console since when there has been none.
FORGOTTEN = timedelta(minutes=10)
_CONSOLE = "console_url"


class Worker(Struct, frozen=True):
    name: str
    seen_at: datetime
    model: str
    lag: int
    """Kafka records that it has yet to store."""


def beat(connection: Connection, name: str, model: str, lag: int) -> None:
    moment = now()
    connection.execute(delete(workers).where(workers.c.seen_at < moment - FORGOTTEN))
    upsert(connection, workers, [{"name": name, "seen_at": moment, "model": model, "lag": lag}])


def leave(connection: Connection, name: str) -> None:
    connection.execute(delete(workers).where(workers.c.name == name))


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
