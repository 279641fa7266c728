"""Single posts, flagged or not: search, and review of those that the model is least sure of."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, func, select

from ...core.incident import Choices, Filter, Page, PostView
from .. import schema
from ..bulk import among
from . import search, volume
from .desk import Desk
from .feed import position
from .tables import corrections, doubts, facets, incidents, members, post_terms, unindexed
from .views import LEVEL, POSTS, post_view

ROUNDS = 4
"""A page gives up after this many ever larger looks, and offers to go on from there."""

_POST = schema.posts.c


def posts(desk: Desk, wanted: Filter, *, after: str | None = None, limit: int = 50) -> Page[PostView]:
    """Newest first. A page may be short, or empty, and still have a next."""
    before, query = position(after, 1), search.query_of(wanted, labels=True)
    items: list[PostView] = []
    with desk.database.read() as connection:
        low, high = volume.pk_range(connection, wanted.since, wanted.until)
        if before:
            high = before[0] - 1 if high is None else min(high, before[0] - 1)
        for round in range(ROUNDS):
            count = (limit + 1) * 4**round
            pks = _candidates(connection, wanted, query, low, high, count)
            rows = POSTS.where(among(connection, _POST.pk, pks), *conditions(wanted))
            items += map(
                post_view, connection.execute(rows.order_by(_POST.pk.desc()).limit(limit + 1 - len(items)))
            )
            if len(items) > limit or len(pks) < count:
                last = items[limit - 1].pk if len(items) > limit else None
                break
            last, high = pks[-1], pks[-1] - 1
        waiting = connection.scalar(select(func.sum(unindexed.c.size))) if query else 0
    return Page(items=items[:limit], next=None if last is None else str(last), unindexed=waiting or 0)


def review(desk: Desk, wanted: Filter, limit: int = 50) -> list[PostView]:
    """Least sure first, one for each text, and none whose level an operator has given."""
    rows = POSTS.where(_POST.pk == doubts.c.post_pk, corrections.c.level.is_(None), *conditions(wanted))
    if query := search.query_of(wanted, labels=True):
        rows = rows.where(
            select(search.has_terms(query)).where(post_terms.c.post_pk == doubts.c.post_pk).scalar_subquery()
        )
    with desk.database.read() as connection:
        return [
            post_view(row)
            for row in connection.execute(rows.order_by(doubts.c.margin, doubts.c.post_pk).limit(limit))
        ]


def labelled(
    connection: Connection, wanted: Filter, most: int
) -> tuple[list[volume.Labelled], datetime | None]:
    """The matches among the newest `most` candidates; and, if that leaves some out, how far back they go."""
    low, high = volume.pk_range(connection, wanted.since, wanted.until)
    pks = _candidates(connection, wanted, search.query_of(wanted, labels=True), low, high, most + 1)
    rows = POSTS.with_only_columns(_POST.received_at, LEVEL, _POST.needs, corrections.c.needs).where(
        among(connection, _POST.pk, pks[:most]), LEVEL.is_not(None), *conditions(wanted)
    )
    found = [
        (received_at, level, needs if right is None else right)
        for received_at, level, needs, right in connection.execute(rows).all()
    ]
    if len(pks) <= most:
        return found, None
    oldest = select(_POST.received_at).where(_POST.pk == pks[most - 1])
    return found, connection.scalar(oldest) or wanted.since


def choices(desk: Desk) -> Choices:
    with desk.database.read() as connection:
        seen = connection.execute(select(facets).order_by(facets.c.value)).all()
    langs, sources, dialects = (
        [row.value for row in seen if row.kind == kind] for kind in ("lang", "source", "dialect")
    )
    return Choices(langs=langs, sources=sources, dialects=dialects)


def conditions(wanted: Filter) -> list[ColumnElement[bool]]:
    """On `POSTS`: what of the filter the index does not answer."""
    found: list[ColumnElement[bool]] = [_POST.withdrawn_at.is_(None)]
    # Not as bare comparisons, which would tempt a planner to read by time and sort.
    received = func.coalesce(_POST.received_at, _POST.received_at)
    if wanted.since:
        found.append(received >= wanted.since)
    if wanted.until:
        found.append(received < wanted.until)
    return found + _of_incident(wanted)


def _of_incident(wanted: Filter) -> list[ColumnElement[bool]]:
    own = select(incidents).where(incidents.c.id == members.c.incident)
    found: list[ColumnElement[bool]] = []
    if wanted.statuses:
        found.append(own.with_only_columns(incidents.c.status).scalar_subquery().in_(wanted.statuses))
    if wanted.holder is not None:
        found.append(own.with_only_columns(incidents.c.holder).scalar_subquery() == wanted.holder)
    return found


def _candidates(
    connection: Connection, wanted: Filter, query: search.Query, low: int, high: int | None, count: int
) -> Sequence[int]:
    if query:
        return search.newest(connection, query, low, high, count)
    filed = _of_incident(wanted)
    pk = members.c.post_pk if filed else _POST.pk
    rows = select(pk).where(pk >= low, *filed, *([] if high is None else [pk <= high]))
    return connection.scalars(rows.order_by(pk.desc()).limit(count)).all()
