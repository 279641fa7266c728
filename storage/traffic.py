"""Stored posts as the trainer reads them: newest first, a page at a time, in no long transaction."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, select

from .database import Database
from .desk.tables import members
from .schema import features, posts

PAGE = 2000


class Stored(NamedTuple):
    pk: int
    text: str
    incident: int | None
    features: bytes | None


def with_features(database: Database, feature_space: str) -> Iterator[Stored]:
    """Those that reached the end of this encoder."""
    return _newest(database, features.c.feature_space == feature_space)


def settled_early(database: Database) -> Iterator[Stored]:
    """Those that the screen or an early exit let go."""
    return _newest(database, and_(features.c.post_pk.is_(None), posts.c.urgent.is_(False)))


def in_dialect(database: Database) -> Iterator[Stored]:
    """Those in Arabic, other than Standard Arabic."""
    return _newest(database, posts.c.dialect_standard.is_(False))


def _newest(database: Database, wanted: ColumnElement[Any]) -> Iterator[Stored]:
    query = page = (
        select(posts.c.pk, posts.c.text, members.c.incident, features.c.features)
        .outerjoin(features, features.c.post_pk == posts.c.pk)
        .outerjoin(members, members.c.post_pk == posts.c.pk)
        .where(wanted, posts.c.withdrawn_at.is_(None))
        .order_by(posts.c.pk.desc())
        .limit(PAGE)
    )
    while True:
        with database.read() as connection:
            rows = connection.execute(page).all()
        yield from map(Stored._make, rows)
        if len(rows) < PAGE:
            return
        page = query.where(posts.c.pk < rows[-1].pk)
