"""Phone and radio reports. Each is an incident at once, whatever the model later makes of it."""

from typing import Any
from uuid import uuid4

from sqlalchemy import select

from ...core.errors import InputError
from ...core.incident import Conflict, Event, Report
from ...core.post import Post
from ..posts import add, post_key
from ..schema import posts
from . import checks
from .corrections import write_label
from .desk import Desk
from .filing import file_posts
from .ledger import ledger
from .tables import events, members
from .views import REPORT_SCOPE, event_view


def report(desk: Desk, by: str, taken: Report) -> Event:
    post, place = _post(taken), checks.place(taken.lat, taken.lon, taken.place)
    given: dict[str, Any] = {"needs": checks.needs(taken.needs)} if taken.needs else {}
    if taken.level is not None:
        given["level"] = checks.level(taken.level)
    if taken.level == 0:
        raise InputError("A report's level is 1, 2 or 3.")
    with desk.database.write() as connection:
        if not (added := add(connection, [(post, 1.0)])):
            incident = select(members.c.incident).join(posts, posts.c.pk == members.c.post_pk)
            incident = incident.where(posts.c.key == post_key(post.source, post.scope, post.id))
            history = select(events).where(events.c.incident == incident.scalar_subquery())
            if first := connection.execute(
                history.order_by(events.c.action != "report", events.c.id)
            ).first():
                return event_view(first)
            raise Conflict("That report was filed before, and has since been removed.")
        pk = added[0].pk
        with ledger(connection) as book:
            if given:
                write_label(book, pk, by, given)
            case = file_posts(book, desk.triage, [pk])[pk]
            for name in given:
                case.fix(name)
            if place:
                case.place = place
                case.fix("place")
            return book.log(case.id, by, "report", taken.source)


def _post(taken: Report) -> Post:
    """The caller and the place go in the text, where search, export and withdrawal all reach them.

    It has no author: one phone or call sign may speak for many people, so no two reports ever fold.
    """
    lines = [
        checks.text(taken.text, "A report", required=True),
        checks.text(taken.place or "", "A place's name", checks.LONGEST_NAME),
        checks.text(taken.caller or "", "The caller", checks.LONGEST_NAME),
    ]
    return Post(
        source=taken.source,
        scope=REPORT_SCOPE,
        id=checks.text(taken.token or "", "The form's token", checks.LONGEST_NAME) or uuid4().hex,
        text="\n".join(filter(None, lines)),
        lat=taken.lat,
        lon=taken.lon,
        direct=True,
    )
