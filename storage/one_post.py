"""One stored post, by its `pk`. Both functions raise `NotFound`."""

from sqlalchemy import Connection, select

from ..core.incident import NotFound, PostView
from ..core.post import Deletion
from .desk.views import load_posts
from .schema import posts


def view_of(connection: Connection, pk: int) -> PostView:
    if (post := load_posts(connection, [pk]).get(pk)) is None:
        raise NotFound(f"There is no post {pk}.")
    return post


def deletion_of(connection: Connection, pk: int) -> Deletion:
    row = connection.execute(
        select(posts.c.source, posts.c.scope, posts.c.id).where(posts.c.pk == pk)
    ).first()
    if row is None:
        raise NotFound(f"There is no post {pk}.")
    return Deletion(source=row.source, scope=row.scope, id=row.id)
