"""Rows of `posts`: their keys, adding them, and their labels."""

from collections.abc import Collection, Sequence
from datetime import datetime
from hashlib import blake2b
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Row, select

from ..core.assessment import Assessment
from ..core.post import Post, now
from . import bulk, echoes
from .database import lock
from .schema import pending, posts, tombstones, versions

Verdict = Assessment | float
"""What the screen says of a post: settled, or pending with this score."""

CONTENT = ("id", "text", "author", "url", "created_at", "lat", "lon", "media")
LABELS = (
    *("assessed_at", "detected_lang", "urgent", "urgency", "level", "needs", "votes", "cues", "model"),
    *(f"dialect_{name}" for name in ("country", "province", "region", "confidence", "standard", "show")),
)
_COLUMNS = (
    "key",
    "original_key",
    "source",
    "scope",
    "repost_of",
    "direct",
    "received_at",
    *CONTENT,
    "lang",
    *LABELS,
)
_UNLABELLED = (None,) * len(LABELS)
_NO_DIALECT = (None,) * 6


class Added(NamedTuple):
    pk: int
    received_at: datetime
    verdict: Verdict


def post_key(source: str, scope: str, id: str) -> bytes:
    """Of one size whatever the id, so that the index stays small and a tombstone holds no id."""
    spelt = f"{len(source)}:{source}{len(scope)}:{scope}{id}"
    return blake2b(spelt.encode(errors="surrogatepass"), digest_size=16).digest()


def original_key(post: Post) -> bytes | None:
    return post_key(post.source, post.scope, post.repost_of) if post.repost_of else None


def hold(connection: Connection, *, adding: bool = True, labelling: bool = True) -> None:
    """Take turns with others who add posts, label them, or both. Call it before any other lock.

    Adding and labelling touch different rows, so the two steps write at once. Whatever else changes
    a post holds both, and so misses no post, tombstone or label of another transaction.
    """
    if adding:
        lock(connection, "adding posts")
    if labelling:
        lock(connection, "labelling posts")


def present(connection: Connection, column: Column[bytes], keys: Collection[bytes]) -> set[bytes]:
    """Those of `keys` that `column` holds."""
    return (
        set(connection.scalars(select(column).where(bulk.among(connection, column, keys)))) if keys else set()
    )


def add(connection: Connection, screened: Sequence[tuple[Post, Verdict]]) -> list[Added]:
    """Store the posts that are new, are not deleted and do not pass on a deleted one. Gives those."""
    offered: dict[bytes, tuple[Post, Verdict]] = {}
    for pair in screened:
        offered.setdefault(post_key(pair[0].source, pair[0].scope, pair[0].id), pair)
    moment = now()
    rows = [_row(key, post, verdict, moment) for key, (post, verdict) in offered.items()]
    echoed = {key: words for key, (post, _) in offered.items() if (words := echoes.echoed(post))}
    originals = {row[1] for row in rows if row[1]}.union(*echoed.values())

    hold(connection, labelling=False)
    deleted = present(connection, tombstones.c.key, [*offered, *originals])
    known = deleted | present(connection, versions.c.key, offered)
    known.update(key for key, words in echoed.items() if not deleted.isdisjoint(words))
    if known:
        rows = [row for row in rows if row[0] not in known and row[1] not in deleted]
    added = []
    for pk, key in bulk.append_new(connection, posts, _COLUMNS, rows):
        post, verdict = offered[key]
        added.append(Added(pk, post.received_at, verdict))
    if len(added) < len(rows):
        _fill_in_times(
            connection, {key: post.created_at for key, (post, _) in offered.items() if post.created_at}
        )
    waiting = [(pk, verdict, moment) for pk, _, verdict in added if not isinstance(verdict, Assessment)]
    bulk.append(connection, pending, ("post_pk", "score", "queued_at"), waiting)
    return added


def content(post: Post) -> tuple[Any, ...]:
    """The values of `CONTENT`."""
    return post.id, post.text, post.author, post.url, post.created_at, post.lat, post.lon, post.media or None


def labels(said: Assessment, moment: datetime) -> tuple[Any, ...]:
    """The values of `LABELS`."""
    dialect = said.dialect
    return (
        *(moment, said.lang, said.urgent, said.urgency, said.level, said.needs, said.votes),
        *(said.cues or None, said.model),
        *(
            (
                dialect.country,
                dialect.province,
                dialect.region,
                dialect.confidence,
                dialect.standard,
                dialect.show,
            )
            if dialect
            else _NO_DIALECT
        ),
    )


def post_of(row: Row[Any]) -> Post:
    """From a row of `posts`."""
    return Post(
        source=row.source,
        scope=row.scope,
        id=row.id,
        text=row.text,
        author=row.author,
        url=row.url,
        lang=row.lang,
        created_at=row.created_at,
        received_at=row.received_at,
        lat=row.lat,
        lon=row.lon,
        media=tuple(row.media or ()),
        repost_of=row.repost_of,
        direct=row.direct,
    )


def _row(key: bytes, post: Post, verdict: Verdict, moment: datetime) -> tuple[Any, ...]:
    identity = key, original_key(post), post.source, post.scope, post.repost_of, post.direct, post.received_at
    if isinstance(verdict, Assessment):
        return *identity, *content(post), post.lang or verdict.lang, *labels(verdict, moment)
    return *identity, *content(post), post.lang or None, *_UNLABELLED


def _fill_in_times(connection: Connection, times: dict[bytes, datetime]) -> None:
    """A file whose dates were ambiguous is read again with their order named."""
    undated = select(posts.c.key).where(
        bulk.among(connection, posts.c.key, times), posts.c.created_at.is_(None)
    )
    bulk.change(
        connection, posts, ("key", "created_at"), [(key, times[key]) for key in connection.scalars(undated)]
    )
