"""The desk in figures: for the gauges, the chart and the hand-over."""

from collections import defaultdict
from datetime import datetime, timedelta

from msgspec import structs
from sqlalchemy import Connection, func, select

from ...core import metrics
from ...core.assessment import URGENT_LEVEL
from ...core.errors import InputError
from ...core.incident import ACTIVE, CLOSED, URGENT, Chart, Figures, Filter, Incident, Shift, Status, Tally
from ...core.post import now
from . import browse, volume
from .desk import Desk
from .feed import incidents_page
from .tables import events, incidents
from .views import event_view

RECENT = timedelta(minutes=10)
MOST_CHARTED = 10_000
"""A filtered chart must read its posts, so this bounds its time."""

_COLUMN = incidents.c


def figures(desk: Desk) -> Figures:
    with desk.database.read() as connection:
        return _figures(connection)


def publish(found: Figures) -> None:
    for tally in found.active:
        metrics.INCIDENTS.labels(tally.level, tally.status).set(tally.count)
    for level, seconds in found.unclaimed_seconds.items():
        metrics.UNCLAIMED_AGE.labels(level).set(seconds)
    metrics.INCIDENTS_RECENT.set(found.recent)


def chart(desk: Desk, wanted: Filter, buckets: int = 60) -> Chart:
    since, until = wanted.since, wanted.until or now()
    if since is None:
        raise InputError("A chart needs a start. Give `since`.")
    if not 0 <= since.timestamp() <= until.timestamp():
        raise InputError("A chart must start before it ends, and not before 1970.")
    with desk.database.read() as connection:
        if structs.replace(wanted, text=wanted.text.strip(), since=None, until=None) == Filter():
            return Chart(buckets=volume.series(connection, since, until, buckets))
        labelled, cut_at = browse.labelled(connection, wanted, MOST_CHARTED)
    cut_at = cut_at and min(max(since, cut_at), until)
    return Chart(
        buckets=volume.series_of(labelled, cut_at or since, until, buckets), filtered=True, cut_at=cut_at
    )


def shift(desk: Desk, since: datetime) -> Shift:
    done = (events.c.at >= since, events.c.actor.is_not(None), ~events.c.undone, events.c.action != "undo")
    with desk.database.read() as connection:

        def listed(status: Status, levels: tuple[int, ...] = ()) -> list[Incident]:
            return incidents_page(
                connection, Filter(statuses=(status,), levels=levels), "urgent", None, 50
            ).items

        actions: dict[str, dict[str, int]] = defaultdict(dict)
        kinds = (events.c.actor, events.c.action)
        for actor, action, count in connection.execute(
            select(*kinds, func.count()).where(*done).group_by(*kinds)
        ):
            actions[actor][action] = count
        notes = select(events).where(*done, events.c.action.in_(("note", "follow_up")), events.c.detail != "")
        return Shift(
            since=since,
            posts=volume.total(connection, since),
            raised=_raised(connection, since),
            actions=dict(actions),
            figures=_figures(connection),
            unclaimed=listed("open", URGENT),
            claimed=listed("claimed"),
            dispatched=listed("dispatched"),
            notes=[
                event_view(row) for row in connection.execute(notes.order_by(events.c.at.desc()).limit(50))
            ],
        )


def _figures(connection: Connection) -> Figures:
    kinds = (_COLUMN.status, _COLUMN.level)
    grouped = select(*kinds, func.count(), func.min(_COLUMN.raised_at)).where(_COLUMN.status.in_(ACTIVE))
    found = {
        (status, level): (count, oldest)
        for status, level, count, oldest in connection.execute(grouped.group_by(*kinds))
    }
    moment = now()
    nothing = (0, moment)
    due = select(func.count()).where(_COLUMN.status == "dispatched", _COLUMN.follow_up_at <= moment)
    return Figures(
        active=[
            Tally(level=level, status=status, count=found.get((status, level), nothing)[0])
            for level in (1, 2, 3)
            for status in ACTIVE
        ],
        recent=_raised(connection, moment - RECENT),
        unclaimed_seconds={
            level: max(0.0, (moment - found.get(("open", level), nothing)[1]).total_seconds())
            for level in URGENT
        },
        follow_ups_due=connection.scalar(due) or 0,
    )


def _raised(connection: Connection, since: datetime) -> int:
    urgent = (_COLUMN.status.in_(ACTIVE + CLOSED), _COLUMN.level >= URGENT_LEVEL, _COLUMN.raised_at >= since)
    return connection.scalar(select(func.count()).where(*urgent)) or 0
