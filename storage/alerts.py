"""Which unclaimed incidents the webhook is yet to be told of. Any number of consoles may ask at once."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Column, Connection, ForeignKey, Select, Table, or_, select

from ..core.incident import Incident
from ..core.post import now
from .database import Database, lock, upsert
from .desk.tables import incidents
from .desk.views import load_incidents
from .schema import Key, UtcTime, metadata

LEVEL = 3

alerts = Table(
    "alerts",
    metadata,
    Column(
        "incident", Key, ForeignKey(incidents.c.id, ondelete="CASCADE"), primary_key=True, autoincrement=False
    ),
    Column("raised_at", UtcTime, nullable=False),  # a new plea raises an incident again, and is told again
    Column("leased_until", UtcTime),  # null once the webhook has accepted it
)


def lease(database: Database, waited: timedelta, limit: int, length: timedelta) -> list[Incident]:
    """The untold incidents that have waited that long, longest first. They come up again after `length`."""
    with database.read() as connection:
        if not connection.scalar(_untold(waited, 1)):
            return []
    with database.write() as connection:
        lock(connection, "alerts")
        found = load_incidents(connection, connection.scalars(_untold(waited, limit)).all())
        _mark(connection, found, now() + length)
    return found


def settle(connection: Connection, leased: Sequence[Incident], *, told: bool) -> None:
    still = set(connection.scalars(select(incidents.c.id).where(incidents.c.id.in_([i.id for i in leased]))))
    _mark(connection, [incident for incident in leased if incident.id in still], None if told else now())


def _untold(waited: timedelta, limit: int) -> Select[int]:
    moment = now()
    same_raising = (alerts.c.incident == incidents.c.id) & (alerts.c.raised_at == incidents.c.raised_at)
    return (
        select(incidents.c.id)
        .outerjoin(alerts, same_raising)
        .where(
            incidents.c.status == "open",
            incidents.c.level == LEVEL,
            incidents.c.raised_at <= moment - waited,
            or_(alerts.c.incident.is_(None), alerts.c.leased_until <= moment),
        )
        .order_by(incidents.c.raised_at, incidents.c.id)
        .limit(limit)
    )


def _mark(connection: Connection, found: Sequence[Incident], until: datetime | None) -> None:
    rows = [{"incident": each.id, "raised_at": each.raised_at, "leased_until": until} for each in found]
    upsert(connection, alerts, rows)
