"""Step 1's transaction: posts, edits and deletions, with the same outcome in any order of arrival."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, select, update

from ..core.assessment import Assessment
from ..core.clues import Triage
from ..core.post import Deletion, Edit, Message, Post, now
from . import queue
from .database import upsert
from .desk import hooks
from .posts import CONTENT, Added, Verdict, add, content, hold, original_key, post_key, present
from .schema import features, posts, tombstones, versions
from .withdrawal import erase, relatives, withdraw


def store(connection: Connection, triage: Triage, screened: Sequence[tuple[Message, Verdict]]) -> list[Added]:
    """Gives the posts that are new. A deletion's verdict is ignored."""
    if any(isinstance(message, Edit) for message, _ in screened):
        hold(connection)
    deleted = [post_key(m.source, m.scope, m.id) for m, _ in screened if isinstance(m, Deletion)]
    if deleted:
        withdraw(connection, triage, deleted)
    added = add(connection, [(m, verdict) for m, verdict in screened if isinstance(m, Post)])
    if settled := [(pk, at, verdict) for pk, at, verdict in added if isinstance(verdict, Assessment)]:
        hooks.assessed(connection, triage, settled)
    for message, verdict in screened:
        if isinstance(message, Edit):
            # Step 2 assesses every edit, for it alone knows how to replace labels.
            added += _edit(connection, triage, message, 0.0 if isinstance(verdict, Assessment) else verdict)
    return added


def _edit(connection: Connection, triage: Triage, edit: Edit, score: float) -> list[Added]:
    post = edit.post
    own = post_key(post.source, post.scope, post.id)
    keys = relatives(connection, {own, *(post_key(post.source, post.scope, id) for id in edit.replaces)})
    query = select(posts.c.pk, posts.c.key, posts.c.id, posts.c.edited_at, posts.c.withdrawn_at)
    rows = connection.execute(query.where(posts.c.key.in_(keys)).order_by(posts.c.pk)).all()
    rows = [row for row in rows if not row.withdrawn_at]

    if present(connection, tombstones.c.key, keys | {original_key(post) or own}):
        _link(connection, keys, own)
        withdraw(connection, triage, keys)
        return []
    if not rows:
        connection.execute(delete(versions).where(versions.c.key == own))  # left by a row that has expired
        added = add(connection, [(post, score)])
        connection.execute(update(posts).where(posts.c.key == own).values(edited_at=edit.edited_at))
        _link(connection, keys, own)
        return added

    # Versions that came before word of the edit have a row each. The one with the latest edit stands.
    row = max(rows, key=lambda row: (row.edited_at.timestamp(), row.id) if row.edited_at else (0, ""))
    erase(connection, triage, [other.pk for other in rows if other is not row])
    _link(connection, keys, row.key)
    if row.edited_at is None or (edit.edited_at, post.id) > (row.edited_at, row.id):
        values = dict(zip(CONTENT, content(post), strict=True), lang=post.lang, edited_at=edit.edited_at)
        connection.execute(update(posts).where(posts.c.pk == row.pk).values(**values, cues=None))
        connection.execute(delete(features).where(features.c.post_pk == row.pk))
        queue.renew(connection, row.pk, score, now())
    return []


def _link(connection: Connection, keys: set[bytes], row_key: bytes) -> None:
    if len(keys) > 1:
        upsert(connection, versions, [{"key": key, "post_key": row_key} for key in keys])
