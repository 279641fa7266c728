"""Merging and splitting. Automatic grouping never moves a post that an operator has placed."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, update

from ...core.errors import InputError
from ...core.incident import ACTIVE, Conflict, Event
from ..bulk import among
from . import search
from .actions import take
from .description import describe, in_order
from .desk import Desk
from .ledger import LARGEST_ID, Case, Ledger
from .tables import members
from .views import load_posts

# Of two merged incidents the one further left sets the status, so that a merge never closes a plea.
_PRECEDENCE = ("dispatched", "claimed", "open", "resolved", "dismissed")
_STATE = (
    *("status", "holder", "held_until", "closed_at"),
    *("dispatched_to", "dispatched_at", "follow_up_at", "follow_up_due"),
)


def merge(desk: Desk, id: int, by: str, into: int) -> Event:
    if id == into:
        raise InputError("An incident cannot be merged into itself.")
    with desk.change() as book:
        giving, taking = take(desk, book, id, by), take(desk, book, into, by)
        source, target = giving.case, taking.case
        target.raised_at = min(
            [case.raised_at for case in (source, target) if case.status in ACTIVE] or [target.raised_at]
        )
        if _PRECEDENCE.index(source.status) < _PRECEDENCE.index(target.status):
            for name in _STATE:
                setattr(target, name, getattr(source, name))
        if source.level > target.level:
            target.level, target.fixed = source.level, tuple(name for name in target.fixed if name != "level")
        if "place" in source.fixed and "place" not in target.fixed:
            target.place = source.place
            target.fix("place")
        target.urgency = max(source.urgency, target.urgency)
        target.needs = in_order(source.needs + target.needs)
        target.verified |= source.verified
        target.last_post_at = max(source.last_post_at, target.last_post_at)
        source.become("merged", book.now)
        source.merged_into = into
        moved = move_posts(desk, book, source, target, members.c.incident == id)
        undo = {
            "cases": {id: giving.changes(), into: taking.changes()},
            "moved": moved,
            "from": id,
            "to": into,
        }
        return book.log(id, by, "merge", other=into, undo=undo)


def split(desk: Desk, id: int, by: str, post_pks: Collection[int]) -> Event:
    """Those posts become an open incident of their own, which is the event's `other`."""
    with desk.change() as book:
        turn, connection = take(desk, book, id, by), book.connection
        pks = {pk for pk in post_pks if 0 < pk <= LARGEST_ID}
        leaving = [post for post in load_posts(connection, pks).values() if post.incident == id]
        if len(leaving) < len(set(post_pks)):
            raise Conflict(f"Not all of those posts are in incident {id}.")
        if not 0 < len(leaving) < turn.case.size:
            raise InputError("Choose at least one post to split off, and leave at least one.")
        new = book.open(min(pks), max(post.received_at for post in leaving))
        new.level = max(1, *(post.level or 0 for post in leaving))
        new.urgency = max(post.urgency or 0 for post in leaving)
        new.needs = in_order(need for post in leaving for need in post.needs)
        moved = move_posts(desk, book, turn.case, new, among(connection, members.c.post_pk, pks))
        lead = next(post for post in leaving if post.pk == new.lead)
        if lead.author:
            named = update(members).where(members.c.post_pk == lead.pk, ~members.c.repost)
            connection.execute(named.values(author=search.author_key(lead.source, lead.author)))
        folded = {"status": "merged", "merged_into": id, "closed_at": book.now}
        undo = {"cases": {id: turn.changes(), new.id: folded}, "moved": moved, "from": id, "to": new.id}
        return book.log(id, by, "split", other=new.id, undo=undo)


def move_posts(desk: Desk, book: Ledger, source: Case, target: Case, which: ColumnElement[bool]) -> list[int]:
    connection = book.connection
    moving = (
        update(members).where(members.c.incident == source.id, which).values(incident=target.id, pinned=True)
    )
    moved = list(connection.scalars(moving.returning(members.c.post_pk)))
    for case in (source, target):
        describe(book, desk.triage, case)
    return moved
