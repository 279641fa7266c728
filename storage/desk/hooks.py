"""What the workers call. All but `tidy` run in the caller's write transaction, after its own statements.

They take the desk's lock and never lock a row of `posts`, so the two cannot deadlock.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, exists, func, or_, select, update

from ...core.clues import STEM, Clues, Triage
from ...core.incident import CLOSED, Filter
from ...core.post import now
from ..bulk import among, append
from ..database import lock
from ..posts import post_of
from ..schema import pending, posts
from . import search, volume
from .description import describe
from .filing import file_posts
from .ledger import ledger
from .tables import corrections, doubts, events, incidents, members, post_terms, removed, unindexed
from .upkeep import BATCH, tidy
from .views import with_merged
from .volume import Assessed

__all__ = ["UNATTACHED", "assessed", "expire", "release", "retweets", "tidy", "withdrawn"]

UNATTACHED = ~exists().where(members.c.post_pk == posts.c.pk)
"""A condition on `posts`: it is in no incident."""

MOST_RETWEETS = 20_000
GRACE = timedelta(days=1)
"""How long an old incident stays once closed, for undo and the hand-over; and its removal in the log."""


def assessed(connection: Connection, triage: Triage, first: Assessed, again: Assessed = ()) -> None:
    """Each item is a post's pk, its time of receipt and the assessment just written.

    `first` had none before, and are counted. `again` were edited or assessed anew.
    """
    if flagged := [pk for pk, _, assessment in first if assessment.level] + [pk for pk, _, _ in again]:
        with ledger(connection) as book:
            file_posts(book, triage, flagged)
            book.to_index.update(pk for pk, _, _ in again)
    pks = [item[0] for item in first]
    batches = (pks[at : at + BATCH] for at in range(0, len(pks), BATCH))
    append(connection, unindexed, ("size", "posts"), [(len(batch), batch) for batch in batches])
    volume.count(connection, first)


def retweets(connection: Connection, triage: Triage, pks: Collection[int]) -> list[int]:
    """Posts that pass these on by their text alone, with no `repost_of`. Call it before erasing."""
    public = select(posts, members.c.incident).outerjoin(members, members.c.post_pk == posts.c.pk)
    public = public.where(posts.c.withdrawn_at.is_(None), posts.c.repost_of.is_(None), ~posts.c.direct)
    originals: dict[int, list[Clues]] = defaultdict(list)
    sources: set[str] = set()
    alike: set[int] = set()
    for row in connection.execute(public.where(among(connection, posts.c.pk, pks))).all():
        original = triage.clues(post_of(row))
        if original.repost or (len(original.words) < STEM and not original.writer):
            continue
        for key in (original.stem, original.digest):
            originals[key].append(original)
        sources.add(row.source)
        opening = original.words[:STEM]
        sought = Filter(text=f"rt {original.writer or ''} {opening.rpartition(' ')[0] or opening}")
        alike.update(search.newest(connection, search.query_of(sought, labels=False), 0, None, MOST_RETWEETS))
        if row.incident:
            alike.update(
                connection.scalars(select(members.c.post_pk).where(members.c.incident == row.incident))
            )
    if not originals:
        return []
    # The index does not yet have the newest posts, nor any that wait for the model.
    recent = (connection.scalar(select(func.max(posts.c.pk))) or 0) - MOST_RETWEETS
    unseen = ~exists().where(post_terms.c.post_pk == posts.c.pk)
    late = public.where(posts.c.source.in_(sources), posts.c.text.contains("RT @"), unseen)
    waiting = select(pending.c.post_pk).where(pending.c.post_pk <= recent)
    found = set()
    for copies in (
        public.where(among(connection, posts.c.pk, alike)),
        late.where(posts.c.pk > recent),
        late.where(posts.c.pk.in_(waiting)),
    ):
        for copy in connection.execute(copies):
            clues = triage.clues(post_of(copy))
            if clues.repost and any(
                original.writer in (None, clues.writer) and triage.choose(clues, [[original]]) is not None
                for original in originals.get(clues.stem if clues.cut else clues.digest, ())
            ):
                found.add(copy.pk)
    return sorted(found.difference(pks))


def withdrawn(connection: Connection, triage: Triage, pks: Collection[int]) -> None:
    """These posts have just been erased. Their incidents keep their level, needs and history."""
    if not pks:
        return
    with ledger(connection) as book:
        _forget(connection, pks)
        erased = among(connection, members.c.post_pk, pks) & members.c.digest.is_not(None)
        rows = connection.execute(select(members.c.incident, members.c.stem).where(erased)).all()
        connection.execute(update(members).where(erased).values(digest=None, stem=None, author=None))
        # Nothing of an incident comes from a mere copy, unless it speaks for it.
        worded = {id for id, stem in rows if stem is not None}
        for case in book.cases({id for id, _ in rows}):
            book.touch(case.id)
            if case.id in worded or case.lead in pks:
                describe(book, triage, case)
            if case.withdrawn:
                # What undo would put back may hold its place.
                history = or_(events.c.incident == case.id, events.c.other == case.id)
                connection.execute(update(events).where(history).values(undo=None))
                book.log(case.id, None, "withdraw")


def expire(connection: Connection, triage: Triage, cutoff: datetime) -> int:
    """Remove some of the incidents raised before `cutoff` that are closed, and of the warnings that have gone
    quiet with nobody taking them up. Gives how many. Their posts are then `UNATTACHED`."""
    column = incidents.c
    closed = column.status.in_(CLOSED) & (column.closed_at < max(cutoff, now() - GRACE))
    ignored = (column.status == "open") & (column.level <= 1) & (column.last_post_at < cutoff)
    ignored &= ~exists().where(events.c.incident == column.id, events.c.actor.is_not(None))
    with ledger(connection) as book:
        ids = [
            id
            for stale in (closed, ignored)
            for id in connection.scalars(select(column.id).where(stale, column.raised_at < cutoff).limit(250))
        ]
        ids = with_merged(connection, ids)
        book.remove(ids)
        connection.execute(delete(events).where(events.c.incident.is_(None), events.c.at < cutoff))
        if version := connection.scalar(
            select(func.max(removed.c.version)).where(removed.c.at < book.now - GRACE)
        ):
            book.forget_removals(version)
    return len(ids)


def release(connection: Connection, pks: Collection[int]) -> list[int]:
    """Those of the posts that no incident needs. The caller must now delete them."""
    lock(connection, "desk")
    kept = set(connection.scalars(select(members.c.post_pk).where(among(connection, members.c.post_pk, pks))))
    free = [pk for pk in pks if pk not in kept]
    _forget(connection, free)
    return free


def _forget(connection: Connection, pks: Collection[int]) -> None:
    search.drop(connection, pks)
    for table in (corrections, doubts):
        connection.execute(delete(table).where(among(connection, table.c.post_pk, pks)))
