"""The rows of an export. Each chunk is a short read of its own, so a slow download holds nothing open."""

from collections.abc import Iterator
from typing import Any

from msgspec import structs
from sqlalchemy import func, select

from ...core.assessment import URGENT_LEVEL
from ...core.clues import Place
from ...core.export import ASSESSED
from ...core.incident import Filter, Incident, PostView
from ...core.language import UNKNOWN
from ..schema import posts
from . import browse, feed, search
from .desk import Desk
from .views import LEVEL, POSTS, load_incidents, post_view

COLUMNS = (
    *ASSESSED,
    *("corrected", "source", "author", "url", "created_at", "received_at", "media"),
    *("phones", "place", "place_sure", "lat", "lon"),
    *("incident", "count", "status", "verified", "holder", "dispatched_to", "dispatched_at", "withdrawn"),
)
CHUNK = 1000
WINDOW = 50_000
"""The most posts that one statement looks through."""


def rows(desk: Desk, wanted: Filter) -> Iterator[dict[str, Any]]:
    """Every assessed post or report that matches, oldest first. It does not rely on the search index."""
    query = search.query_of(
        Filter(text=wanted.text, needs=wanted.needs, dialects=wanted.dialects), labels=True
    )
    chosen = POSTS.where(LEVEL.in_(wanted.levels or range(4)), *browse.conditions(wanted))
    if wanted.langs:
        chosen = chosen.where(func.coalesce(posts.c.lang, UNKNOWN).in_(wanted.langs))
    if wanted.sources:
        chosen = chosen.where(posts.c.source.in_(wanted.sources))
    with desk.database.read() as connection:
        start = connection.scalar(select(func.min(posts.c.pk))) or 1
        end = connection.scalar(select(func.max(posts.c.pk))) or 0
    while start <= end:
        stop = min(end, start + WINDOW)
        with desk.database.read() as connection:
            window = chosen.where(posts.c.pk.between(start, stop)).order_by(posts.c.pk).limit(CHUNK)
            found = [post_view(row) for row in connection.execute(window)]
            start = (found[-1].pk if len(found) == CHUNK else stop) + 1
            if query:
                found = [post for post in found if not any(map(search.terms_of(post).isdisjoint, query))]
            ids = list({post.incident for post in found if post.incident})
            owners = {incident.id: incident for incident in load_incidents(connection, ids)}
        for post in found:
            yield _row(post, owners.get(post.incident or 0))


def incident_rows(desk: Desk, wanted: Filter) -> Iterator[dict[str, Any]]:
    """One row for each incident, newest first: unlike urgency, that order cannot shift during an export."""
    after = None
    while True:
        page = feed.incidents(desk, wanted, order="newest", after=after, limit=CHUNK)
        for incident in page.items:
            own = structs.replace(
                incident.post, level=incident.level, urgency=incident.urgency, needs=incident.needs
            )
            yield _row(own, incident)
        if (after := page.next) is None:
            return


def _row(post: PostView, incident: Incident | None) -> dict[str, Any]:
    if incident:
        place = incident.place
    elif post.lat is not None and post.lon is not None:
        place = Place(name=None, lat=post.lat, lon=post.lon, sure=True, origin="coordinates")
    else:
        place = None
    return {
        "id": post.id,
        "text": post.text,
        "lang": post.lang,
        "urgent": (post.level or 0) >= URGENT_LEVEL,
        "urgency": post.urgency,
        "level": post.level,
        "needs": post.needs,
        "votes": post.votes,
        "dialect": post.dialect and structs.asdict(post.dialect),
        "model": post.model,
        "cues": post.cues,
        "corrected": post.corrected,
        "source": post.source,
        "author": post.author,
        "url": post.url,
        "created_at": post.created_at,
        "received_at": post.received_at,
        "media": post.media,
        "phones": incident.phones if incident else (),
        "place": place and place.name,
        "place_sure": place and place.sure,
        "lat": place and place.lat,
        "lon": place and place.lon,
        "incident": post.incident,
        **{name: incident and getattr(incident, name) for name in _OF_INCIDENT},
    }


_OF_INCIDENT = COLUMNS[COLUMNS.index("count") :]
