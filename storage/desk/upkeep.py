"""Work that no post should wait for: ending idle claims, asking for follow-ups, and indexing."""

import re
import time
from zlib import crc32

from sqlalchemy import CompoundSelect, Connection, delete, func, select, union_all

from ...core.assessment import URGENT_LEVEL
from ...core.incident import PostView
from ...core.post import now
from ...core.text import words
from ..bulk import among
from ..database import Database, upsert
from . import search
from .ledger import Case, Ledger, ledger
from .tables import corrections, doubts, facets, incidents, members, unindexed
from .views import shown_dialects

BATCH = 400
"""Posts indexed in one transaction: few enough that a claim does not notice the wait."""
MOST_DOUBTS = 5000

_ADDRESSING = re.compile(r"\bRT\b|@\w+|https?://\S+")


def tidy(database: Database, seconds: float = 0.1) -> bool:
    """Work for about that long, in short transactions. True if more remains. Any number may run at once."""
    deadline = time.monotonic() + seconds
    with database.read() as connection:
        overdue = connection.scalars(_overdue()).all()
        more = connection.scalar(select(unindexed.c.pk).limit(1)) is not None
    if overdue:
        with database.write() as connection, ledger(connection) as book:
            for case in book.cases(overdue):
                lapse(book, case)
    while more:
        with database.write() as connection, ledger(connection) as book:
            more = _index_batch(book)
        if time.monotonic() >= deadline:
            break
    return more


def lapse(book: Ledger, case: Case) -> None:
    """Apply what the passing of time has done to it."""
    if case.held_until and case.held_until <= book.now:
        book.log(case.id, None, "expire", case.holder or "")
        case.become("open", book.now)
    if case.follow_up_at and case.follow_up_at <= book.now:
        case.follow_up_due = True


def _overdue() -> CompoundSelect[int]:
    column = incidents.c
    return union_all(
        select(column.id).where(column.status == "claimed", column.held_until <= now()),
        select(column.id).where(
            column.status == "dispatched", ~column.follow_up_due, column.follow_up_at <= now()
        ),
    )


def _index_batch(book: Ledger) -> bool:
    connection = book.connection
    waiting = connection.execute(
        select(unindexed.c.pk, unindexed.c.size).order_by(unindexed.c.pk).limit(BATCH + 1)
    ).all()
    taken: list[int] = []
    size = 0
    for pk, more in waiting:
        if taken and size + more > BATCH:
            break
        taken.append(pk)
        size += more
    batches = connection.scalars(
        delete(unindexed).where(among(connection, unindexed.c.pk, taken)).returning(unindexed.c.posts)
    )
    posts, reworded = search.index(connection, [pk for batch in batches for pk in batch])
    book.reworded |= reworded
    _note_facets(connection, posts)
    _note_doubts(connection, posts)
    _note_later_posts(book, posts)
    return len(taken) < len(waiting)


def _note_facets(connection: Connection, posts: list[PostView]) -> None:
    seen = {("lang", post.lang[:100]) for post in posts} | {("source", post.source[:100]) for post in posts}
    seen |= {("dialect", name) for post in posts for name in shown_dialects(post.dialect)}
    seen -= {(kind, value) for kind, value in connection.execute(select(facets))}
    upsert(connection, facets, [{"kind": kind, "value": value} for kind, value in seen], update=())


def _note_doubts(connection: Connection, posts: list[PostView]) -> None:
    # One that has been corrected keeps its place, so that its copies are not offered.
    kept = MOST_DOUBTS + (connection.scalar(select(func.count()).select_from(corrections)) or 0)
    surest = connection.scalar(select(doubts.c.margin).order_by(doubts.c.margin).offset(kept).limit(1))
    if surest is not None:
        connection.execute(delete(doubts).where(doubts.c.margin > surest))
    # Most posts are plain, so a batch offers only its least sure, or whatever is truly in doubt.
    margins = sorted(
        (abs(post.urgency - 0.5), post.pk, post.text) for post in posts if post.urgency is not None
    )
    rows = [
        {
            "post_pk": pk,
            "margin": margin,
            "digest": crc32(" ".join(words(_ADDRESSING.sub(" ", text))).encode()),
        }
        for place, (margin, pk, text) in enumerate(margins)
        if (place < 20 or margin < 0.4) and (surest is None or margin < surest)
    ]
    upsert(connection, doubts, rows, on=("digest",), update=())


def _note_later_posts(book: Ledger, posts: list[PostView]) -> None:
    latest = {
        search.author_key(post.source, post.author): post
        for post in sorted(posts, key=lambda post: post.pk)
        if post.author
    }
    if not latest:
        return
    level = select(incidents.c.level).where(incidents.c.id == members.c.incident).scalar_subquery()
    pleas = book.connection.execute(
        select(members.c.author, members.c.post_pk, members.c.incident)
        .where(
            members.c.author.is_not(None),
            among(book.connection, members.c.author, latest),
            level >= URGENT_LEVEL,
        )
        .order_by((members.c.post_pk + 0).desc())
        .limit(BATCH)
    ).all()
    heard = {id: post for author, pk, id in pleas if (post := latest[author]).pk > pk and post.incident != id}
    for case in book.cases(heard):
        case.author_posted_at = heard[case.id].received_at
