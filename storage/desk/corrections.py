"""Operators' labels: laid over the model's, never overwritten by it, and read by the trainer."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import Connection, select

from ...core.dialects import REGION_OF
from ...core.errors import InputError
from ...core.incident import ACTIVE, STANDARD, Conflict, Event, Label, NotFound
from ...core.language import UNKNOWN
from ..database import upsert
from ..schema import posts
from . import checks
from .actions import Turn, take
from .description import in_order
from .desk import Desk
from .filing import file_posts
from .ledger import LARGEST_ID, Ledger
from .tables import corrections, members
from .views import load_posts


def correct(
    desk: Desk,
    post_pk: int,
    by: str,
    *,
    level: int | None = None,
    needs: Iterable[str] | None = None,
    dialect: str | None = None,
) -> Event:
    """Correcting the post that speaks for an incident corrects the incident; another can only raise it."""
    given: dict[str, Any] = {}
    if level is not None:
        given["level"] = checks.level(level)
    if needs is not None:
        given["needs"] = checks.needs(needs)
    if dialect is not None:
        if dialect != STANDARD and dialect not in REGION_OF:
            raise InputError(f"A dialect is {STANDARD}, or one of {', '.join(sorted(REGION_OF))}.")
        given["dialect"] = dialect
    if not given:
        raise InputError("Give a level, needs or a dialect.")
    with desk.change() as book:
        post = load_posts(book.connection, [post_pk] if 0 < post_pk <= LARGEST_ID else []).get(post_pk)
        if post is None:
            raise NotFound(f"There is no post {post_pk}.")
        if post.withdrawn and not post.incident:
            raise Conflict("That post has been withdrawn.")
        turn = take(desk, book, post.incident, by) if post.incident else None
        undo: dict[str, Any] = {}
        if not post.withdrawn:
            undo = {"post": post_pk, "label": write_label(book, post_pk, by, given)}
        incident = post.incident
        if turn:
            _apply(turn, given, speaks=turn.case.lead == post_pk)
            undo["cases"] = {incident: turn.changes()}
        elif case := file_posts(book, desk.triage, [post_pk]).get(post_pk):
            incident, undo["filed"] = case.id, True
            if level and level >= case.level:
                case.level = level
                if case.status not in ACTIVE:
                    case.become("open", book.now)
        said = (
            f"{name} {', '.join(value) or 'none' if name == 'needs' else value}"
            for name, value in given.items()
        )
        return book.log(incident, by, "correct", "; ".join(said), undo=undo)


def write_label(book: Ledger, post_pk: int, by: str, given: dict[str, Any]) -> dict[str, Any] | None:
    """Gives the correction that stood before."""
    connection = book.connection
    old = connection.execute(select(corrections).where(corrections.c.post_pk == post_pk)).mappings().first()
    upsert(connection, corrections, [given | {"post_pk": post_pk, "actor": by, "at": book.now}])
    book.to_index.add(post_pk)
    return dict(old) if old else None


def _apply(turn: Turn, given: dict[str, Any], *, speaks: bool) -> None:
    case, now, level = turn.case, turn.book.now, given.get("level")
    if "needs" in given:
        case.needs = given["needs"] if speaks else in_order(case.needs + given["needs"])
        if speaks:
            case.fix("needs")
    if level is None or not (speaks or level > case.level):
        return
    if level == 0 and case.status == "dispatched":
        raise Conflict(f"Someone has been sent to incident {case.id}. Resolve or dismiss it first.")
    if level == 0 and case.status in ACTIVE:
        case.become("dismissed", now)
    elif level > case.level and case.status in ("open", "dismissed"):
        case.become("open", now)
        case.raised_at = now
    case.level = level
    case.fix("level")


def labels(connection: Connection) -> Iterator[Label]:
    """Every correction of a post that still has its text, oldest post first."""
    rows = (
        select(corrections, posts.c.text, posts.c.lang, members.c.incident)
        .join(posts, posts.c.pk == corrections.c.post_pk)
        .outerjoin(members, members.c.post_pk == corrections.c.post_pk)
        .where(posts.c.withdrawn_at.is_(None))
    )
    for row in connection.execute(rows.order_by(corrections.c.post_pk)):
        yield Label(
            post_pk=row.post_pk,
            incident=row.incident,
            text=row.text,
            lang=row.lang or UNKNOWN,
            level=row.level,
            needs=None if row.needs is None else tuple(row.needs),
            dialect=row.dialect,
            by=row.actor,
            at=row.at,
        )
