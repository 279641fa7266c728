"""The workers' heartbeats, by which the console knows that a quiet feed is alive."""

from datetime import timedelta

from sqlalchemy import Connection, delete

from ..core.post import now
from .database import upsert
from .schema import workers

# A worker that was killed leaves its row, which tells the console since when there has been none.
FORGOTTEN = timedelta(minutes=10)


def beat(connection: Connection, name: str, model: str, lag: int) -> None:
    moment = now()
    connection.execute(delete(workers).where(workers.c.seen_at < moment - FORGOTTEN))
    upsert(connection, workers, [{"name": name, "seen_at": moment, "model": model, "lag": lag}])


def leave(connection: Connection, name: str) -> None:
    connection.execute(delete(workers).where(workers.c.name == name))
