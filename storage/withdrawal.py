"""A deletion: tombstones, and the erasing of the text from every place that holds it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, func, or_, select, update

from ..core.clues import Triage
from ..core.errors import InputError
from ..core.post import now
from . import echoes
from .bulk import among
from .database import upsert
from .desk import hooks
from .posts import hold, post_key, post_of
from .schema import dead_letters, features, pending, posts, tombstones, versions

_ERASED = {"text": ""} | dict.fromkeys(("author", "url", "lat", "lon", "media", "cues"))


def withdraw(connection: Connection, triage: Triage, keys: Collection[bytes]) -> int:
    """Delete these posts for good, with their other versions and their reposts. Gives the rows erased."""
    hold(connection)
    keys = relatives(connection, keys)
    found = select(posts.c.pk).where(posts.c.withdrawn_at.is_(None))
    pks = {
        pk
        for column in (posts.c.key, posts.c.original_key)
        for pk in connection.scalars(found.where(among(connection, column, keys)))
    }
    if pks and (retweets := hooks.retweets(connection, triage, sorted(pks))):
        # These name no original, so each needs a tombstone of its own.
        pks.update(retweets)
        keys.update(connection.scalars(select(posts.c.key).where(among(connection, posts.c.pk, retweets))))
    moment = now()
    rows = connection.execute(select(posts).where(among(connection, posts.c.pk, pks))).all() if pks else []
    barred = keys.union(*(echoes.foreseen(post_of(row)) for row in rows))
    upsert(connection, tombstones, [{"key": key, "at": moment} for key in barred], update=())
    for column in (dead_letters.c.key, dead_letters.c.original_key):
        connection.execute(delete(dead_letters).where(among(connection, column, keys)))
    erase(connection, triage, sorted(pks))
    return len(pks)


def erase(connection: Connection, triage: Triage, pks: list[int]) -> None:
    """The rows stay, with their labels, so that an incident keeps its level, needs and history."""
    if not pks:
        return
    chosen = among(connection, posts.c.pk, pks)
    connection.execute(update(posts).where(chosen).values(**_ERASED, withdrawn_at=now()))
    for table in (pending, features):
        connection.execute(delete(table).where(among(connection, table.c.post_pk, pks)))
    hooks.withdrawn(connection, triage, pks)


def relatives(connection: Connection, keys: Collection[bytes]) -> set[bytes]:
    """These keys, and those of every other version of the same posts."""
    rows = select(versions.c.post_key).where(among(connection, versions.c.key, keys))
    return {*keys, *connection.scalars(select(versions.c.key).where(versions.c.post_key.in_(rows)))}


def find(
    connection: Connection, names: Sequence[str], source: str | None, author: str | None, *, every: bool
) -> list[bytes]:
    """The keys of the posts with these ids or links, and of this author's. It reads the whole table.

    Raises `InputError` for a name that fits no post, or that is the id of several unless `every`. With its
    `source`, an id needs no stored post: it may be in a dead letter, or still to come.
    """
    query = select(posts.c.key, posts.c.source, posts.c.id, posts.c.url)
    query = query.where(posts.c.source == source) if source else query
    keys = []
    if author:
        handle = author.removeprefix("@").lower()
        by = or_(posts.c.author == author, func.lower(posts.c.author).in_([handle, f"@{handle}"]))
        if not (keys := list(connection.scalars(query.where(by)))):
            raise InputError("No stored post is by that author. Nothing was erased.")
    named = or_(among(connection, posts.c.id, names), among(connection, posts.c.url, names))
    found: defaultdict[str, list[Row[Any, Any, Any, Any]]] = defaultdict(list)
    for row in connection.execute(query.where(named)) if names else ():
        for name in {row.id, row.url}:
            found[name].append(row)
    for name in names:
        rows = found[name]
        if not rows and not source:
            raise InputError(
                f"No stored post has the id or link {name!r}. Add --source to bar it all the same."
            )
        if sum(row.id == name for row in rows) > 1 and not every:
            sources = ", ".join(sorted({repr(row.source) for row in rows}))
            raise InputError(
                f"{len(rows)} posts have the id {name!r}, from {sources}. Add --source, or --all."
            )
        keys += [row.key for row in rows] or [post_key(source or "", "", name)]
    return keys
