"""The tables of incidents. Only `members` ties them to posts, so storing a post touches none of them."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
)

from ...core.assessment import NEEDS
from ..schema import Json, Key, Names, UtcTime, metadata, partial_index

# One row. Versions are drawn under the desk's lock, so they commit in order, as a sequence's do not.
clock = Table(
    "desk_clock",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("version", BigInteger, nullable=False),
    Column("forgotten", BigInteger, nullable=False),  # the highest version dropped from `removed`
    Column("last_incident", BigInteger, nullable=False),
    Column("last_event", BigInteger, nullable=False),
)

incidents = Table(
    "incidents",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("version", BigInteger, nullable=False),
    Column("rank", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("level", SmallInteger, nullable=False),
    Column("urgency", Double, nullable=False),
    Column("needs", Names, nullable=False),
    Column("fixed", Names, nullable=False),  # which of level, needs and place an operator has set
    Column("size", Integer, nullable=False),
    Column("lead", BigInteger, nullable=False),
    Column("phones", Names, nullable=False),
    Column("place", Json),
    Column("verified", Boolean, nullable=False),
    Column("withdrawn", Boolean, nullable=False),
    Column("holder", Text),
    Column("held_until", UtcTime),
    Column("dispatched_to", Text),
    Column("dispatched_at", UtcTime),
    Column("follow_up_at", UtcTime),
    Column("follow_up_due", Boolean, nullable=False),
    Column("opened_at", UtcTime, nullable=False),
    Column("raised_at", UtcTime, nullable=False),
    Column("last_post_at", UtcTime, nullable=False),
    Column("author_posted_at", UtcTime),
    Column("closed_at", UtcTime),
    Column("merged_into", BigInteger),
    # The two orders of the feed. Their last columns let a filter pass over a row without fetching it.
    Index("incidents_urgent", "status", "rank", "id", "raised_at", "needs"),
    Index("incidents_newest", "status", "level", "id", "raised_at", "needs"),
    Index("incidents_version", "version"),
    partial_index("incidents_merged", "merged_into", where="merged_into IS NOT NULL"),
)

members = Table(
    "members",
    metadata,
    Column("post_pk", Key, primary_key=True, autoincrement=False),
    Column("incident", BigInteger, nullable=False),
    Column("digest", BigInteger),
    Column("stem", BigInteger),  # set only on the first post of each wording: new posts are matched with it
    Column("cut", Boolean, nullable=False),
    Column("repost", Boolean, nullable=False),
    Column("root", LargeBinary),  # the key of the original, set only on the first post that has it
    Column("author", BigInteger),  # a digest, set only on the post that opened or reopened the incident
    Column("pinned", Boolean, nullable=False),  # an operator put it here
    Index("members_incident", "incident", "post_pk"),
    partial_index("members_wordings", "incident", "stem", where="stem IS NOT NULL"),
    partial_index("members_digest", "digest", where="stem IS NOT NULL"),
    partial_index("members_stem", "stem", "cut", where="stem IS NOT NULL"),
    partial_index("members_root", "root", where="root IS NOT NULL"),
    partial_index("members_author", "author", where="author IS NOT NULL"),
)

events = Table(
    "events",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("incident", BigInteger),
    Column("at", UtcTime, nullable=False),
    Column("actor", Text),
    Column("action", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("other", BigInteger),
    Column("undone", Boolean, nullable=False),
    Column("undo", Json),  # what to put back; null if it cannot be undone
    Index("events_incident", "incident"),
    Index("events_at", "at"),
    partial_index("events_other", "other", where="other IS NOT NULL"),
)

# Incidents that are gone, for the consoles that still show them.
removed = Table(
    "removed_incidents",
    metadata,
    Column("incident", Key, primary_key=True, autoincrement=False),
    Column("version", BigInteger, nullable=False),
    Column("at", UtcTime, nullable=False),
    Index("removed_incidents_version", "version"),
)

# Apart from the model's own labels in `posts`, so that nothing a worker writes can reach them.
corrections = Table(
    "corrections",
    metadata,
    Column("post_pk", Key, primary_key=True, autoincrement=False),
    Column("level", SmallInteger),
    Column("needs", Json),
    Column("dialect", Text),
    Column("actor", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
)

# The posts that the model is least sure of, one for each text.
doubts = Table(
    "doubts",
    metadata,
    Column("post_pk", Key, primary_key=True, autoincrement=False),
    Column("digest", BigInteger, nullable=False),
    Column("margin", Double, nullable=False),
    Index("doubts_digest", "digest", unique=True),
    Index("doubts_margin", "margin"),
)

LEVEL_COUNTS = tuple(f"level_{level}" for level in range(4))
NEED_COUNTS = tuple(f"need_{need}" for need in NEEDS)

# Posts by the minute and by the hour of their receipt.
volume = Table(
    "volume",
    metadata,
    Column("seconds", Integer, primary_key=True, autoincrement=False),
    Column("start", BigInteger, primary_key=True, autoincrement=False),
    Column("first_post", BigInteger, nullable=False),
    Column("last_post", BigInteger, nullable=False),
    *(Column(name, Integer, nullable=False) for name in (*LEVEL_COUNTS, *NEED_COUNTS)),
)

# The migration puts an inverted index on `terms`: FTS5 on SQLite, GIN on Postgres.
post_terms = Table(
    "post_terms",
    metadata,
    Column("post_pk", Key, primary_key=True, autoincrement=False),
    Column("terms", Text, nullable=False),
)

# The same for incidents, with the terms of their wordings.
incident_terms = Table(
    "incident_terms",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("incident", BigInteger, nullable=False),
    Column("terms", Text, nullable=False),
    Index("incident_terms_incident", "incident", unique=True),
)

# Batches of posts that wait to be indexed.
unindexed = Table(
    "unindexed",
    metadata,
    Column("pk", Key, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("posts", Json, nullable=False),
)

# The languages, sources and dialects that have been seen.
facets = Table(
    "facets",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("value", Text, primary_key=True),
)
