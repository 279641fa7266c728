"""The pending posts: leasing them, likeliest pleas first, and storing what step 2 says of them."""

import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, delete, func, literal, or_, select, update

from ..core.assessment import Assessment
from ..core.clues import Triage
from ..core.post import now
from . import bulk
from .bulk import among
from .database import expect_row_locks, insert, upsert
from .desk import hooks
from .posts import LABELS, hold, labels
from .schema import UtcTime, features, pending, posts

# The screen scores from 0 to 1. Below that come the posts to assess again, and last those it has not seen.
UNSCREENED = -2.0
# Ageing: this share of each lease goes to the posts that have waited longest, whatever their score.
OLDEST_SHARE = 1 / 8
# A lease ends early past this many characters a post, so that long posts do not hold up a new plea.
CHARACTERS = 400
# A post that was in hand at this many deaths of a worker may be their cause, and is leased alone.
SUSPECT = 2


class Leased(NamedTuple):
    pk: int
    text: str
    lang: str | None
    received_at: datetime
    assessed_at: datetime | None
    attempts: int
    """Earlier leases that ran out."""
    lease: int


class Backlog(NamedTuple):
    count: int  # type: ignore[assignment]
    oldest: datetime | None


def backlog(connection: Connection) -> Backlog:
    return Backlog(*connection.execute(select(func.count(), func.min(pending.c.queued_at))).one())


def lease(connection: Connection, size: int, seconds: float) -> list[Leased]:
    """Up to `size` posts that no other worker holds. They return to the queue after `seconds`."""
    expect_row_locks(connection)
    moment = now()
    free: Select[int, int] = (
        select(pending.c.post_pk, pending.c.attempts)
        .where(or_(pending.c.leased_until.is_(None), pending.c.leased_until < moment))
        .with_for_update(skip_locked=True)
    )
    aged = int(size * OLDEST_SHARE)
    likeliest = connection.execute(
        free.order_by(pending.c.score.desc(), pending.c.post_pk.desc()).limit(size - aged)
    ).all()
    if not likeliest:
        return []
    oldest = (
        connection.execute(free.order_by(pending.c.queued_at).limit(aged)).all()
        if len(likeliest) == size - aged
        else []
    )
    # In the order in which they get room, if their texts are long.
    attempts = dict([*oldest[:1], *likeliest, *oldest])
    pks = [pk for pk, count in attempts.items() if count >= SUSPECT][:1] or list(attempts)

    query = select(posts.c.pk, posts.c.text, posts.c.lang, posts.c.received_at, posts.c.assessed_at)
    rows = {row[0]: row for row in connection.execute(query.where(among(connection, posts.c.pk, pks))).all()}
    leased, room, token = [], size * CHARACTERS, secrets.randbits(63)
    for pk in pks:
        leased.append(Leased(*rows[pk], attempts[pk], token))
        room -= len(leased[-1].text)
        if room < 0 and len(leased) > 1:
            break
    until = moment + timedelta(seconds=seconds)
    taken = update(pending).values(lease=token, leased_until=until, attempts=pending.c.attempts + 1)
    connection.execute(taken.where(among(connection, pending.c.post_pk, pks[: len(leased)])))
    return sorted(leased)


def give_back(connection: Connection, leased: Sequence[Leased]) -> None:
    """Undo a lease, through no fault of its posts."""
    freed = update(pending).values(lease=None, leased_until=None, attempts=pending.c.attempts - 1)
    connection.execute(freed.where(*_held(connection, leased)))


def finish(
    connection: Connection,
    triage: Triage | None,
    assessed: Sequence[tuple[Leased, Assessment]],
    feature_space: str,
) -> list[tuple[Leased, Assessment]]:
    """Store the labels, and group the posts if given `triage`. Gives what it stored.

    That leaves out a post that was edited, withdrawn or leased to another worker in the meantime.
    """
    hold(connection, adding=False)
    held = _held(connection, [post for post, _ in assessed])
    ours = set(connection.scalars(delete(pending).where(*held).returning(pending.c.post_pk)))
    done = [(post, said) for post, said in assessed if post.pk in ours]
    moment = now()
    rows = [(post.pk, post.lang or said.lang, *labels(said, moment)) for post, said in done]
    bulk.change(connection, posts, ("pk", "lang", *LABELS), rows)

    first = [(post.pk, post.received_at, said) for post, said in done if not post.assessed_at]
    again = [(post.pk, post.received_at, said) for post, said in done if post.assessed_at]
    if again:
        connection.execute(
            delete(features).where(among(connection, features.c.post_pk, [a[0] for a in again]))
        )
    kept = [(post.pk, feature_space, said.features) for post, said in done if said.features]
    bulk.append(connection, features, ("post_pk", "feature_space", "features"), kept)
    if triage and done:
        hooks.assessed(connection, triage, first, again)
    return done


def renew(connection: Connection, pk: int, score: float, moment: datetime) -> None:
    """Make a post pending, and void any lease on it."""
    row = {
        "post_pk": pk,
        "score": score,
        "queued_at": moment,
        "lease": None,
        "leased_until": None,
        "attempts": 0,
    }
    upsert(connection, pending, [row])


def assess_again(connection: Connection, since: datetime) -> int:
    """Mark pending the posts received since then, behind every new post. Each keeps its labels meanwhile."""
    hold(connection)
    recent = select(posts.c.pk, posts.c.urgency - 1, literal(now(), UtcTime)).where(
        posts.c.received_at >= since, posts.c.assessed_at.is_not(None), posts.c.withdrawn_at.is_(None)
    )
    marking = insert(connection, pending).from_select(["post_pk", "score", "queued_at"], recent)
    return connection.execute(
        marking.on_conflict_do_nothing().execution_options(preserve_rowcount=True)
    ).rowcount


def unscreened(connection: Connection, size: int) -> Sequence[tuple[int, str]]:
    """The newest of the posts that a process with no model has stored."""
    query = select(posts.c.pk, posts.c.text).join(pending, pending.c.post_pk == posts.c.pk)
    query = query.where(pending.c.score == UNSCREENED).order_by(pending.c.post_pk.desc()).limit(size)
    return connection.execute(query).all()


def rescore(connection: Connection, scores: Sequence[tuple[int, float]]) -> None:
    hold(connection)
    bulk.change(connection, pending, ("post_pk", "score"), scores)


def _held(connection: Connection, leased: Sequence[Leased]) -> tuple[Any, Any]:
    pks = [post.pk for post in leased]
    return among(connection, pending.c.post_pk, pks), pending.c.lease == leased[0].lease
