"""The deletion that would withdraw a stored post."""

from sqlalchemy import Connection, select

from ..core.incident import NotFound
from ..core.post import Deletion
from .schema import posts


def deletion_of(connection: Connection, pk: int) -> Deletion:
    row = connection.execute(
        select(posts.c.source, posts.c.scope, posts.c.id).where(posts.c.pk == pk)
    ).first()
    if row is None:
        raise NotFound("There is no such post.")
    return Deletion(source=row.source, scope=row.scope, id=row.id)
