"""Removing what is older than the retention period, in short transactions."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, and_, delete, exists, or_, select

from ..core.clues import Triage
from .bulk import among
from .database import Database
from .desk import hooks
from .posts import hold
from .schema import dead_letters, features, pending, posts, versions

CHUNK = 1000


def expire(database: Database, triage: Triage, cutoff: datetime) -> Iterator[int]:
    """Remove what was received before `cutoff`, but for open incidents and posts still to be assessed.

    Yields the number of posts removed after each transaction, so that the caller can pause or leave off.
    """
    incidents = 1
    while incidents:
        with database.write() as connection:
            hold(connection)
            incidents = hooks.expire(connection, triage, cutoff)
        yield 0
    with database.write() as connection:
        connection.execute(delete(dead_letters).where(dead_letters.c.at < cutoff))

    waiting = exists().where(pending.c.post_pk == posts.c.pk)
    old = select(posts.c.pk, posts.c.received_at).where(
        posts.c.received_at < cutoff, ~waiting, hooks.UNATTACHED
    )
    old = query = old.order_by(posts.c.received_at, posts.c.pk).limit(CHUNK)
    while True:
        with database.write() as connection:
            hold(connection)
            rows = connection.execute(query).all()
            if not rows:
                return
            removed = _remove(connection, hooks.release(connection, [row.pk for row in rows]))
        yield removed
        pk, at = rows[-1]
        query = old.where(and_(posts.c.received_at >= at, or_(posts.c.received_at > at, posts.c.pk > pk)))


def _remove(connection: Connection, pks: list[int]) -> int:
    chosen = among(connection, posts.c.pk, pks)
    connection.execute(delete(versions).where(versions.c.post_key.in_(select(posts.c.key).where(chosen))))
    connection.execute(delete(features).where(among(connection, features.c.post_pk, pks)))
    return connection.execute(delete(posts).where(chosen)).rowcount
