"""The inverted index of incidents, which names the few that may match a search, in the feed's order.

An incident's row has the terms of all its wordings together, so a match must still be found in one of them.
Its status with its level, and each of its needs, are terms too.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from sqlalchemy import BigInteger, Connection, Text, case, cast, delete, func, insert, or_, select

from ...core.assessment import NEEDS
from ..bulk import among
from . import search
from .tables import incident_terms, incidents, members, post_terms

Order = Literal["urgent", "newest"]

IDS = 2**40
"""A row's key is its incident's `rank * IDS + id`, so that keys are in the order of urgency."""
LONGEST = 1_000_000
"""Postgres takes at most 1 MB of terms for a row. An incident with more is a candidate in every search."""
SAMPLE = 8
"""Rather than sort every match of a common word, a search first reads this many pages from the top."""

_ANY = "any"
_ROW = incident_terms.c


def index(connection: Connection, ids: Collection[int]) -> None:
    """Bring those incidents' rows up to date, after their own rows and their posts' terms."""
    if not ids:
        return
    connection.execute(delete(incident_terms).where(among(connection, _ROW.incident, ids)))
    own = select(post_terms.c.terms).where(post_terms.c.post_pk == members.c.post_pk).scalar_subquery()
    joined = func.aggregate_strings(own, " ")
    terms = select(case((func.length(joined) > LONGEST, _ANY), else_=joined)).where(
        members.c.incident == incidents.c.id, members.c.stem.is_not(None)
    )
    key = cast(incidents.c.rank, BigInteger) * IDS + incidents.c.id
    state = incidents.c.status + cast(incidents.c.level, Text)
    needs = func.replace(func.replace("," + cast(incidents.c.needs, Text), ",", " need"), "_", "", type_=Text)
    rows = select(key, incidents.c.id, func.coalesce(terms.scalar_subquery(), "none") + " " + state + needs)
    # In order, because FTS5 writes a segment to disk whenever a key is lower than the last.
    rows = rows.where(among(connection, incidents.c.id, ids)).order_by(key)
    connection.execute(insert(incident_terms).from_select(("key", "incident", "terms"), rows))


def candidates(
    connection: Connection,
    query: search.Query,
    states: Iterable[tuple[str, int]],
    needs: Collection[str],
    order: Order,
    after: Sequence[int],
    count: int,
) -> list[tuple[int, int]]:
    """The rank and id of the first `count` past those of `after`, among these pairs of status and level."""
    wanted = [[f"{status}{level}" for status, level in states]]
    if needs:
        wanted.append([f"need{need.replace('_', '')}" for need in NEEDS if need in needs] or ["needunknown"])
    urgent, last_id = order == "urgent", min(after[1], IDS - 1)
    last_key = after[0] * IDS + last_id
    keys: Sequence[int] = ()
    # Only FTS5 gives its matches in an order, which is that of their keys.
    if not urgent or connection.dialect.name == "postgresql":
        top = select(incident_terms).where(_ROW.key > last_key if urgent else _ROW.incident < last_id)
        row = top.order_by(_ROW.key if urgent else _ROW.incident.desc()).limit(count * SAMPLE).subquery().c
        sample = select(row.key).where(search.has_terms(wanted, row.terms))
        if query:
            sample = sample.where(or_(search.has_terms(query, row.terms), row.terms.like(f"{_ANY} %")))
        keys = connection.scalars(
            sample.order_by(row.key if urgent else row.incident.desc()).limit(count)
        ).all()
    if len(keys) < count:
        search.prepare(connection)
        hits = search.hits(connection, [[*group, _ANY] for group in query] + wanted, incident_terms)
        key = hits.selected_columns[0]
        if connection.dialect.name == "postgresql":
            key = key + 0  # or the planner may walk the primary key, and work out every row's terms
        hits = hits.where(key > last_key if urgent else key % IDS < last_id)
        keys = connection.scalars(hits.order_by(key if urgent else (key % IDS).desc()).limit(count)).all()
    return [divmod(key, IDS) for key in keys]
