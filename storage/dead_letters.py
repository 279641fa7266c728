"""What could not be read or assessed, kept with its reason until it is replayed, deleted or too old."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from hashlib import blake2b
from typing import Any

from sqlalchemy import Connection, Row, delete, func, select

from ..core import record
from ..core.errors import InputError
from ..core.post import now
from ..core.record import Unreadable
from . import queue
from .bulk import among
from .database import Database, upsert
from .posts import hold, post_key, post_of, present
from .schema import dead_letters, posts, tombstones
from .withdrawal import relatives

STEP_2 = "step 2"
PAGE = 50  # a letter can be a megabyte


def put_aside(connection: Connection, unreadable: Sequence[Unreadable]) -> int:
    """Gives how many are new. The remains of a deleted post are not kept."""
    if not unreadable:
        return 0
    rows = {row["digest"]: row for row in map(_row, unreadable)}.values()
    hold(connection)
    keys = {row[name] for row in rows for name in ("key", "original_key") if row[name]}
    deleted = present(connection, tombstones.c.key, keys)
    kept = [row for row in rows if row["key"] not in deleted and row["original_key"] not in deleted]
    known = present(connection, dead_letters.c.digest, [row["digest"] for row in kept])
    upsert(connection, dead_letters, kept, on=["digest"], update=["at", "reason"])
    return len(kept) - len(known)


def put_posts_aside(connection: Connection, pks: Sequence[int], reason: str) -> int:
    """List stored posts that step 2 failed on. They stay in `posts`; to replay one is to assess it again."""
    rows = connection.execute(select(posts).where(posts.c.pk.in_(pks))).all() if pks else []
    return put_aside(connection, [Unreadable(record.encode(post_of(row)), reason, STEP_2) for row in rows])


def replay_stored(connection: Connection, letter: Row[Any]) -> None:
    """Make the post of a `STEP_2` letter pending again."""
    hold(connection)
    stored = select(posts.c.pk).where(posts.c.key.in_(relatives(connection, [letter.key])))
    for pk in connection.scalars(stored.where(posts.c.withdrawn_at.is_(None))).all():
        queue.renew(connection, pk, 1.0, now())
    remove(connection, [letter.pk])


def letters(database: Database, numbers: Collection[int] = ()) -> Iterator[Row[Any]]:
    """The letters that there are now, oldest first; only those of `numbers`, if any are given."""
    with database.read() as connection:
        stored = list(connection.scalars(select(dead_letters.c.pk).order_by(dead_letters.c.pk)))
    if missing := set(numbers).difference(stored):
        raise InputError(f"There is no dead letter {min(missing)}.")
    chosen = sorted(set(numbers)) or stored
    for start in range(0, len(chosen), PAGE):
        query = select(dead_letters).where(dead_letters.c.pk.in_(chosen[start : start + PAGE]))
        with database.read() as connection:
            page = connection.execute(query.order_by(dead_letters.c.pk)).all()
        yield from page


def remove(connection: Connection, numbers: Collection[int], before: datetime | None = None) -> None:
    """With `before`, a letter stays if it has been put aside again since then."""
    chosen = delete(dead_letters).where(among(connection, dead_letters.c.pk, numbers))
    connection.execute(chosen.where(dead_letters.c.at < before) if before else chosen)


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(dead_letters)).scalar_one()


def _row(letter: Unreadable) -> dict[str, Any]:
    payload = letter.payload[: record.MAX_RECORD + 1]  # one byte over, so that a replay refuses it too
    names = record.names(payload)

    def key(name: str) -> bytes | None:
        known = "source" in names and name in names
        return post_key(names["source"], names.get("scope", ""), names[name]) if known else None

    return {
        "digest": blake2b(letter.payload, digest_size=16).digest(),
        "at": now(),
        "origin": letter.origin,
        "reason": letter.reason,
        "size": len(letter.payload),
        "payload": payload,
        "key": key("id"),
        "original_key": key("repost_of"),
    }
