"""What an operator does to one incident. Each action gives its event, which `undo` takes.

All raise `NotFound`, and all but `note` raise `Conflict` while someone else holds the incident.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from msgspec import structs
from sqlalchemy import select

from ...core.assessment import URGENT_LEVEL
from ...core.incident import ACTIVE, CLOSED, Conflict, Event, Status
from . import checks
from .desk import Desk
from .ledger import Case, Ledger
from .tables import events
from .upkeep import lapse
from .views import event_view

# Worked out from an incident's posts, so undo never puts them back.
_DERIVED = ("size", "lead", "phones", "withdrawn", "last_post_at")


@dataclass(frozen=True)
class Turn:
    """An incident that an operator is free to change, and how it stood."""

    book: Ledger
    case: Case
    before: Case
    by: str

    def changes(self) -> dict[str, Any]:
        """The old value of each field that has changed."""
        old, new = structs.asdict(self.before), structs.asdict(self.case)
        return {name: value for name, value in old.items() if value != new[name] and name not in _DERIVED}

    def log(self, action: str, detail: str = "") -> Event:
        return self.book.log(
            self.case.id, self.by, action, detail, undo={"cases": {self.case.id: self.changes()}}
        )


def take(
    desk: Desk,
    book: Ledger,
    id: int,
    by: str,
    allowed: tuple[Status, ...] = ACTIVE + CLOSED,
    *,
    force: bool = False,
) -> Turn:
    case = book.case(id)
    lapse(book, case)
    if case.merged_into:
        raise Conflict(f"Incident {id} has been merged into {case.merged_into}.")
    if case.holder not in (None, by) and not force:
        raise Conflict(f"{case.holder} holds incident {id}.")
    if case.status not in allowed:
        raise Conflict(f"Incident {id} is {case.status}.")
    _renew_claim(desk, book, case, by)
    return Turn(book, case, structs.replace(case), by)


def _renew_claim(desk: Desk, book: Ledger, case: Case, by: str) -> None:
    if case.holder == by:
        case.held_until = book.now + timedelta(minutes=desk.settings.claim_minutes)


@contextmanager
def _turn(
    desk: Desk, id: int, by: str, allowed: tuple[Status, ...] = ACTIVE + CLOSED, *, force: bool = False
) -> Iterator[Turn]:
    with desk.change() as book:
        yield take(desk, book, id, by, allowed, force=force)


def claim(desk: Desk, id: int, by: str) -> Event:
    """To claim it again renews the claim, and gives the first one's event."""
    with _turn(desk, id, by, ("open", "claimed")) as turn:
        if turn.case.holder == by:
            claims = select(events).where(
                events.c.incident == id, events.c.action == "claim", events.c.actor == by
            )
            if first := turn.book.connection.execute(claims.order_by(events.c.id.desc()).limit(1)).first():
                return event_view(first)
        turn.case.status, turn.case.holder = "claimed", by
        _renew_claim(desk, turn.book, turn.case, by)
        return turn.log("claim")


def release(desk: Desk, id: int, by: str, force: bool = False) -> Event:
    """With `force`, whoever holds it."""
    with _turn(desk, id, by, ("claimed",), force=force) as turn:
        turn.case.become("open", turn.book.now)
        return turn.log("release", "" if turn.before.holder == by else f"from {turn.before.holder}")


def verify(desk: Desk, id: int, by: str, verified: bool = True) -> Event:
    with _turn(desk, id, by) as turn:
        turn.case.verified = verified
        return turn.log("verify" if verified else "unverify")


def dispatch(
    desk: Desk, id: int, by: str, to: str, at: datetime | None = None, follow_up_minutes: float | None = None
) -> Event:
    """It ends the claim, so that the next shift can follow it up. Dispatch it again to send someone else."""
    to = checks.text(to, "The name of who was sent", checks.LONGEST_NAME, required=True)
    with _turn(desk, id, by, ACTIVE) as turn:
        case, now = turn.case, turn.book.now
        case.become("dispatched", now)
        case.dispatched_to, case.dispatched_at = to, checks.moment(at, now)
        case.follow_up_at = max(now, case.dispatched_at) + _wait(desk, follow_up_minutes)
        return turn.log("dispatch", to)


def follow_up(desk: Desk, id: int, by: str, note: str = "", minutes: float | None = None) -> Event:
    """Answer the reminder, and set the next."""
    with _turn(desk, id, by, ("dispatched",)) as turn:
        turn.case.follow_up_at, turn.case.follow_up_due = turn.book.now + _wait(desk, minutes), False
        return turn.log("follow_up", checks.text(note, "A note"))


def _wait(desk: Desk, minutes: float | None) -> timedelta:
    return timedelta(minutes=desk.settings.follow_up_minutes if minutes is None else checks.minutes(minutes))


def resolve(desk: Desk, id: int, by: str, note: str = "") -> Event:
    with _turn(desk, id, by, ACTIVE) as turn:
        turn.case.become("resolved", turn.book.now)
        return turn.log("resolve", checks.text(note, "A note"))


def dismiss(desk: Desk, id: int, by: str, note: str = "") -> Event:
    with _turn(desk, id, by, ACTIVE) as turn:
        turn.case.become("dismissed", turn.book.now)
        return turn.log("dismiss", checks.text(note, "A note"))


def reopen(desk: Desk, id: int, by: str) -> Event:
    with _turn(desk, id, by, CLOSED) as turn:
        turn.case.become("open", turn.book.now)
        turn.case.level = turn.case.level or URGENT_LEVEL  # no list shows an open incident of level 0
        return turn.log("reopen")


def note(desk: Desk, id: int, by: str, text: str) -> Event:
    text = checks.text(text, "A note", required=True)
    with desk.change() as book:
        case = book.case(id)
        lapse(book, case)
        _renew_claim(desk, book, case, by)
        return book.log(id, by, "note", text, undo={})


def move(
    desk: Desk, id: int, by: str, lat: float | None, lon: float | None, name: str | None = None
) -> Event:
    """Set its place for good; with no coordinates, take it off the map."""
    place = checks.place(lat, lon, name)
    with _turn(desk, id, by) as turn:
        turn.case.place = place
        turn.case.fix("place")
        return turn.log("move", "" if place else "off the map")
