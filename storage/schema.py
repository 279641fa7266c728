"""The column types that every table shares, and the tables of the stream.

Other modules declare their own tables on `metadata`. In a migration `Key` is spelt
`BigInteger().with_variant(Integer(), "sqlite")`, `UtcTime` is `DateTime(timezone=True)`,
and `Names` and `Json` are `Text`.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    TypeDecorator,
    text,
)

metadata = MetaData()

# SQLite numbers rows itself only in a column that is spelt INTEGER.
Key = BigInteger().with_variant(Integer(), "sqlite")


class UtcTime(TypeDecorator[datetime]):
    """Takes a time in any zone, and gives it back in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    # In place of `process_result_value`, whose wrapping took a third of the time to load a page.
    def result_processor(self, dialect: Dialect, coltype: Any) -> Callable[[Any], datetime | None]:
        if dialect.name == "sqlite":
            return lambda value: value and datetime.fromisoformat(f"{value}Z")
        return lambda value: value and value.astimezone(UTC)


class Names(TypeDecorator[tuple[str, ...]]):
    """A tuple of names with commas between, which `column.contains("rescue")` can filter."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Sequence[str] | None, dialect: Dialect) -> str | None:
        return value if value is None or isinstance(value, str) else ",".join(value)

    def result_processor(self, dialect: Dialect, coltype: Any) -> Callable[[Any], tuple[str, ...]]:
        return lambda value: tuple(value.split(",")) if value else ()


class Json(TypeDecorator[Any]):
    """JSON that no query looks into."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def result_processor(self, dialect: Dialect, coltype: Any) -> Callable[[Any], Any]:
        return lambda value: None if value is None else msgspec.json.decode(value)


def partial_index(name: str, *columns: Any, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


# Every index here is paid for by every post. No foreign key points here, for the same reason.
posts = Table(
    "posts",
    metadata,
    Column("pk", Key, primary_key=True),
    Column("key", LargeBinary, nullable=False),  # a digest of source, scope and id
    Column("source", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("author", Text),
    Column("url", Text),
    Column("lang", Text),  # the source's, or else the detected one
    Column("created_at", UtcTime),
    Column("received_at", UtcTime, nullable=False),
    Column("lat", Double),
    Column("lon", Double),
    Column("media", Json),
    Column("repost_of", Text),
    Column("original_key", LargeBinary),  # the key of the post that `repost_of` names
    Column("direct", Boolean, nullable=False),
    Column("edited_at", UtcTime),
    Column("withdrawn_at", UtcTime),  # set: text, author, link, place, media and cues are erased
    # The assessment. Null until the first one; a post that is pending again keeps its last.
    Column("assessed_at", UtcTime),
    Column("detected_lang", Text),
    Column("urgent", Boolean),
    Column("urgency", Double),
    Column("level", SmallInteger),
    Column("needs", Names),
    Column("votes", Json),
    Column("cues", Json),
    Column("model", Text),
    Column("dialect_country", Text),
    Column("dialect_province", Text),
    Column("dialect_region", Text),
    Column("dialect_confidence", Double),
    Column("dialect_standard", Boolean),
    Column("dialect_show", Text),
    Index("posts_key", "key", unique=True),
    Index("posts_received", "received_at"),
    partial_index("posts_reposts", "original_key", where="original_key IS NOT NULL"),
    sqlite_autoincrement=True,
)

# Apart from `posts`, because they are ten times a post's size and only the trainer reads them.
features = Table(
    "features",
    metadata,
    Column("post_pk", Key, primary_key=True, autoincrement=False),
    Column("feature_space", Text, nullable=False),
    Column("features", LargeBinary, nullable=False),
)

# Step 2's queue.
pending = Table(
    "pending",
    metadata,
    Column("post_pk", Key, primary_key=True, autoincrement=False),
    Column("score", Double, nullable=False),
    Column("queued_at", UtcTime, nullable=False),
    Column("lease", BigInteger),
    Column("leased_until", UtcTime),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Index("pending_score", "score", "post_pk"),
    Index("pending_queued", "queued_at"),
)

tombstones = Table(
    "tombstones",
    metadata,
    Column("key", LargeBinary, primary_key=True),
    Column("at", UtcTime, nullable=False),
)

# Where a source gives each version of a post its own id: a version's key, and the key of the post's row.
versions = Table(
    "versions",
    metadata,
    Column("key", LargeBinary, primary_key=True),
    Column("post_key", LargeBinary, nullable=False),
    Index("versions_post", "post_key"),
)

dead_letters = Table(
    "dead_letters",
    metadata,
    Column("pk", Key, primary_key=True),
    Column("digest", LargeBinary, nullable=False),  # so that a record delivered twice is listed once
    Column("at", UtcTime, nullable=False),
    Column("origin", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("payload", LargeBinary, nullable=False),
    Column("key", LargeBinary),  # as in `posts`, if the payload tells: a deletion finds it by these
    Column("original_key", LargeBinary),
    Index("dead_letters_digest", "digest", unique=True),
    Index("dead_letters_key", "key"),
    Index("dead_letters_original", "original_key"),
    sqlite_autoincrement=True,
)

# Each worker writes its row every few seconds while both of its steps are turning, and removes it on a stop.
workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("seen_at", UtcTime, nullable=False),
    Column("model", Text, nullable=False),
    Column("lag", BigInteger, nullable=False),  # Kafka records that it has yet to store
)

# What is true of the database as a whole.
facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
