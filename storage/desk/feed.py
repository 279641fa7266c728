"""The list of incidents, and the changes that keep it live."""

from itertools import product

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, Select, or_, select, tuple_, union_all

from ...core.clues import Place
from ...core.errors import InputError
from ...core.incident import (
    ACTIVE,
    CLOSED,
    Changes,
    Detail,
    Filter,
    Incident,
    NotFound,
    Page,
    Pin,
    PostView,
    Status,
)
from ..bulk import among
from ..schema import posts
from . import search, shortlist, tables
from .desk import Desk
from .ledger import LARGEST_ID, rank_of
from .shortlist import Order
from .tables import clock, events, members, post_terms, removed
from .terms import tag
from .views import POSTS, event_view, load_incidents, load_posts, post_view, with_merged

MOST_CHANGES = 500
"""Past this many, to load the list again is quicker."""
MOST_PINS = 2000

_COLUMN = tables.incidents.c


def incidents_page(
    connection: Connection, wanted: Filter, order: Order, after: str | None, limit: int
) -> Page[Incident]:
    keys = _keys(connection, wanted, order, position(after, 2), limit + 1)
    last = keys[limit - 1] if len(keys) > limit else None
    items = load_incidents(connection, [key.id for key in keys[:limit]])
    return Page(items=items, next=last and f"{last.rank}.{last.id}")


def incidents(
    desk: Desk, wanted: Filter, *, order: Order = "urgent", after: str | None = None, limit: int = 50
) -> Page[Incident]:
    with desk.database.read() as connection:
        return incidents_page(connection, wanted, order, after, limit)


def pins(desk: Desk, wanted: Filter, limit: int = MOST_PINS) -> list[Pin]:
    """The most urgent of those that have a place."""
    with desk.database.read() as connection:
        ids = [key.id for key in _keys(connection, wanted, "urgent", None, limit, _COLUMN.place.is_not(None))]
        found = select(_COLUMN.id, _COLUMN.level, _COLUMN.status, _COLUMN.place)
        rows = connection.execute(
            found.where(among(connection, _COLUMN.id, ids)).order_by(_COLUMN.rank, _COLUMN.id)
        )
        return [
            Pin(incident=id, level=level, status=status, place=msgspec.convert(place, Place))
            for id, level, status, place in rows
            if place
        ]


def cursor(desk: Desk) -> int:
    """Take it before loading a list: `changes` then misses nothing."""
    with desk.database.read() as connection:
        return connection.scalar(select(clock.c.version)) or 0


def changes(desk: Desk, since: int, wanted: Filter) -> Changes:
    with desk.database.read() as connection:
        # The clock is read first, so whatever commits meanwhile is given again next time.
        version, forgotten = connection.execute(select(clock.c.version, clock.c.forgotten)).first() or (0, 0)
        if since == version:
            return Changes(cursor=version, changed=[], gone=[])
        reset = Changes(cursor=version, changed=[], gone=[], reset=True)
        if not forgotten <= since < version:
            return reset
        touched = union_all(
            select(_COLUMN.id).where(_COLUMN.version.between(since + 1, version)),
            select(removed.c.incident).where(removed.c.version.between(since + 1, version)),
        )
        ids = connection.scalars(touched.limit(MOST_CHANGES + 1)).all()
        if len(ids) > MOST_CHANGES:
            return reset
        matching = select(_COLUMN.id).where(among(connection, _COLUMN.id, ids), *_conditions(wanted))
        if query := search.query_of(wanted, labels=False):
            matching = matching.where(_worded(query))
        changed = load_incidents(
            connection, connection.scalars(matching.order_by(_COLUMN.rank, _COLUMN.id)).all()
        )
    kept = [one for one in changed if _status_and_level_fit(one, wanted)]
    return Changes(cursor=version, changed=kept, gone=sorted({*ids} - {one.id for one in kept}))


def detail(desk: Desk, id: int) -> Detail:
    with desk.database.read() as connection:
        if not (found := load_incidents(connection, [id] if 0 < id <= LARGEST_ID else [])):
            raise NotFound(f"There is no incident {id}.")
        mine = select(members.c.post_pk).where(members.c.incident == id)
        wordings = connection.scalars(mine.where(members.c.stem.is_not(None)).limit(200)).all()
        copies = connection.scalars(mine.order_by(members.c.post_pk).limit(200)).all()
        pks = list(dict.fromkeys([*sorted(wordings), *copies]))[:200]
        shown = load_posts(connection, pks)
        ids = with_merged(connection, [id])
        history = (
            select(events).where(or_(events.c.incident.in_(ids), events.c.other == id)).order_by(events.c.id)
        )
        return Detail(
            incident=found[0],
            posts=[shown[pk] for pk in pks if pk in shown],
            later=_later(connection, id),
            history=[event_view(row) for row in connection.execute(history)],
        )


def position(after: str | None, parts: int) -> list[int] | None:
    if after is None:
        return None
    numbers = after.split(".")
    if len(numbers) != parts or not all(
        part.isascii() and part.isdigit() and len(part) < 19 for part in numbers
    ):
        raise InputError("That is not the position of a page. Pass `next` as it was given.")
    return [int(part) for part in numbers]


def _later(connection: Connection, id: int) -> list[PostView]:
    pleas = select(members.c.author, members.c.post_pk).where(
        members.c.incident == id, members.c.author.is_not(None)
    )
    authors = dict(connection.execute(pleas.order_by(members.c.post_pk.desc()).limit(50)).all())
    if not authors:
        return []
    pks = search.newest(
        connection, [[tag("author", author) for author in authors]], min(authors.values()), None, 100
    )
    own = POSTS.where(among(connection, posts.c.pk, pks), posts.c.repost_of.is_(None)).order_by(
        posts.c.pk.desc()
    )
    return [
        post
        for post in map(post_view, connection.execute(own))
        if post.incident != id
        and post.author
        and post.pk > authors.get(search.author_key(post.source, post.author), post.pk)
    ][:20]


def _status_and_level_fit(incident: Incident, wanted: Filter) -> bool:
    return incident.status in (wanted.statuses or ACTIVE + CLOSED) and incident.level in (
        wanted.levels or range(4)
    )


def _conditions(wanted: Filter) -> list[ColumnElement[bool]]:
    """All but status, level and what the index answers."""
    found = []
    if wanted.needs:
        found.append(or_(*(_COLUMN.needs.contains(need, autoescape=True) for need in wanted.needs)))
    if wanted.holder is not None:
        found.append(_COLUMN.holder == wanted.holder)
    if wanted.since:
        found.append(_COLUMN.raised_at >= wanted.since)
    if wanted.until:
        found.append(_COLUMN.raised_at < wanted.until)
    return found


def _worded(query: search.Query) -> ColumnElement[bool]:
    """One of its wordings matches. Spelt as look-ups, which leaves a planner no way to read every post."""
    terms = select(search.has_terms(query)).where(post_terms.c.post_pk == members.c.post_pk)
    wording = select(members.c.post_pk).where(
        members.c.incident == _COLUMN.id, members.c.stem.is_not(None), terms.scalar_subquery()
    )
    return wording.limit(1).scalar_subquery().is_not(None)


def _keys(
    connection: Connection,
    wanted: Filter,
    order: Order,
    after: list[int] | None,
    limit: int,
    *more: ColumnElement[bool],
) -> list[Row[int, int]]:
    """The rank and id of the first `limit` matches."""
    statuses = [
        status
        for status in set(wanted.statuses or ACTIVE + CLOSED)
        if wanted.holder is None or status == "claimed"
    ]
    levels = sorted({0, 1, 2, 3}.intersection(wanted.levels or range(4)))
    if not statuses or not levels:
        return []
    conditions = [*_conditions(wanted), *more]
    if after:
        after = [min(after[0], rank_of(0, 0)), after[1]]
    query = search.query_of(wanted, labels=False)
    if not query and not wanted.needs:
        return list(connection.execute(_top(statuses, levels, conditions, order, after, limit)))
    start = after or [rank_of(levels[-1], 1), 0 if order == "urgent" else LARGEST_ID]
    states, count = list(product(statuses, levels)), limit
    # Again, for on Postgres an incident may change between two statements.
    conditions += [_COLUMN.status.concat("").in_(statuses), (_COLUMN.level + 0).in_(levels)]
    conditions += [_worded(query)] if query else []
    found: dict[int, Row[int, int]] = {}
    while len(found) < limit:
        tried = shortlist.candidates(connection, query, states, wanted.needs, order, start, count)
        if tried:
            theirs = among(connection, _COLUMN.id, [id for _, id in tried])
            rows = select(_COLUMN.rank, _COLUMN.id).where(theirs, *conditions)
            found |= {row.id: row for row in connection.execute(_first(rows, order, limit))}
        if len(tried) < count:
            break
        start, count = list(tried[-1]), count * 8
    return list(found.values())[:limit]


def _top(
    statuses: list[Status],
    levels: list[int],
    conditions: list[ColumnElement[bool]],
    order: Order,
    after: list[int] | None,
    limit: int,
) -> Select[int, int]:
    """Each branch is one stretch of an index, already in order."""
    rows = select(_COLUMN.rank, _COLUMN.id).where(*conditions)
    if order == "newest":
        stretches = [_COLUMN.level == level for level in levels]
        rows = rows.where(_COLUMN.id < after[1]) if after else rows
    else:
        runs = [levels] if levels[-1] - levels[0] < len(levels) else [[level] for level in levels]
        stretches = [_COLUMN.rank.between(rank_of(run[-1], 1), rank_of(run[0], 0)) for run in runs]
        rows = rows.where(tuple_(_COLUMN.rank, _COLUMN.id) > tuple_(*after)) if after else rows
    branches = (
        _first(rows.where(_COLUMN.status == status, stretch), order, limit).subquery().select()
        for status in sorted(statuses)
        for stretch in stretches
    )
    return _first(union_all(*branches).subquery().select(), order, limit)


def _first(rows: Select[int, int], order: Order, limit: int) -> Select[int, int]:
    rank, id = rows.selected_columns
    return rows.order_by(*((rank, id) if order == "urgent" else (id.desc(),))).limit(limit)
