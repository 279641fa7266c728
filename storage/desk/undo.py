"""Taking back an action. The history keeps both the action and its undoing."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import structs
from sqlalchemy import Row, delete, or_, select, update

from ...core.incident import Conflict, Event, NotFound
from ..bulk import among
from ..database import upsert
from ..schema import posts
from .desk import Desk
from .ledger import LARGEST_ID, Case, Ledger
from .regroup import move_posts
from .tables import corrections, events, members

_TYPES = {field.name: field.type for field in structs.fields(Case)}


def undo(desk: Desk, event_id: int, by: str) -> Event:
    """One's own action, if nothing but notes has happened to the incident since. Latest first, any number."""
    with desk.change() as book:
        connection, this = book.connection, events.c.id == event_id
        event = connection.execute(select(events).where(this)).first() if 0 < event_id <= LARGEST_ID else None
        if event is None:
            raise NotFound(f"There is no action {event_id}.")
        _check(book, event, by)
        back, incident = event.undo, event.incident
        for id, fields in back.get("cases", {}).items():
            case = book.case(int(id))
            for name, value in fields.items():
                setattr(case, name, msgspec.convert(value, _TYPES[name]))
        if "moved" in back:
            # A new incident gives back all that it has, copies that came since too.
            which = (
                members.c.incident == back["to"]
                if event.action == "split"
                else among(connection, members.c.post_pk, back["moved"])
            )
            move_posts(desk, book, book.case(back["to"]), book.case(back["from"]), which)
        if "post" in back and _unlabel(book, event, back):
            incident = None
        connection.execute(update(events).where(this).values(undone=True, undo=None))
        return book.log(incident, by, "undo", event.action, other=event.other)


def _check(book: Ledger, event: Row[Any], by: str) -> None:
    if event.actor != by:
        raise Conflict("Only the one who did it can undo it.")
    if event.undo is None:
        raise Conflict("That has been undone already." if event.undone else "That cannot be undone.")
    if event.action == "note":
        return
    ids = [id for id in (event.incident, event.other) if id]
    since = select(events).where(
        or_(events.c.incident.in_(ids), events.c.other.in_(ids)),
        events.c.id + 0 > event.id,
        events.c.action.not_in(("note", "undo")),
        ~events.c.undone,
    )
    if later := book.connection.execute(since.limit(1)).first():
        what = later.action.replace("_", " ") + (f" by {later.actor}" if later.actor else "")
        raise Conflict(f"The incident has changed since ({what}), so that can no longer be undone.")


def _unlabel(book: Ledger, event: Row[Any], back: dict[str, Any]) -> bool:
    """True if the incident that the correction had opened went with it."""
    connection, pk = book.connection, back["post"]
    its_label = (corrections.c.post_pk == pk) & (corrections.c.at == event.at)
    if not connection.execute(delete(corrections).where(its_label)).rowcount:
        raise Conflict("That post has been corrected again, or withdrawn, since.")
    if label := back["label"]:
        upsert(connection, corrections, [label | {"at": datetime.fromisoformat(label["at"])}])
    book.to_index.add(pk)
    if not back.get("filed"):
        return False
    case = book.case(event.incident)
    flagged = connection.scalar(select(posts.c.level).where(posts.c.pk == pk))
    if case.size > 1 or flagged:
        return False
    book.remove([case.id])
    return True
