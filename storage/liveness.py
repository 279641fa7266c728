"""Which workers have been heard from."""

from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, select

from .schema import workers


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
