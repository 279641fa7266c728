"""What sources keep across restarts: `core.source_state.SourceState`, and the console's side of it."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import date, timedelta
from typing import TypeVar

from msgspec import structs
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Date,
    Executable,
    Index,
    Table,
    Text,
    delete,
    select,
)

from ..core.errors import InputError
from ..core.post import now
from ..core.record import storable
from ..core.source_state import Heartbeat
from .database import Database, insert, upsert
from .schema import Json, UtcTime, metadata

T = TypeVar("T")

MAX_KEYWORDS = 500
MAX_KEYWORD = 100
_CHUNK = 5000
_FINISHED_SHOWN = timedelta(hours=1)

positions = Table(
    "source_positions",
    metadata,
    Column("key", Text, primary_key=True),
    Column("position", Text, nullable=False),
)
heartbeats = Table(
    "source_heartbeats",
    metadata,
    Column("name", Text, primary_key=True),
    Column("live", Boolean, nullable=False),
    Column("status", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("posts", BigInteger, nullable=False),
    Column("heard_at", UtcTime),
    Column("beat_at", UtcTime, nullable=False),
)
keywords = Table(
    "source_keywords",
    metadata,
    Column("name", Text, primary_key=True),
    Column("words", Json, nullable=False),
    Column("set_by", Text, nullable=False),
    Column("set_at", UtcTime, nullable=False),
)
reads = Table(
    "source_reads",
    metadata,
    Column("source", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("posts", BigInteger, nullable=False),
)
taken = Table(
    "source_taken",
    metadata,
    Column("source", Text, primary_key=True),
    # In the order of their bytes, so that ids with one prefix stand together.
    Column("id", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
    Column("taken_at", UtcTime, nullable=False),
    Index("source_taken_at", "taken_at"),
)


class SourceStore:
    """Given `stop`, each call waits for a database that is away. Without it, each raises `Unavailable`."""

    def __init__(self, database: Database, stop: threading.Event | None = None) -> None:
        self._database, self._stop = database, stop

    def position(self, key: str) -> str | None:
        query = select(positions.c.position).where(positions.c.key == storable(key))
        position: str | None = self._read(lambda connection: connection.scalar(query))
        return position

    def keep_position(self, key: str, position: str | None) -> None:
        if position is None:
            self._execute(delete(positions).where(positions.c.key == storable(key)))
        else:
            self._upsert(positions, [{"key": storable(key), "position": position}])

    def beat(self, heartbeat: Heartbeat) -> None:
        words = {"name": storable(heartbeat.name), "detail": storable(heartbeat.detail)}
        self._upsert(heartbeats, [structs.asdict(heartbeat) | words])

    def heartbeats(self) -> list[Heartbeat]:
        """Every live source until it is dismissed, and the files of the last hour."""
        shown = heartbeats.c.live | (heartbeats.c.beat_at > now() - _FINISHED_SHOWN)
        query = select(heartbeats).where(shown).order_by(heartbeats.c.live.desc(), heartbeats.c.name)
        rows = self._read(lambda connection: connection.execute(query.limit(100)).mappings().all())
        return [Heartbeat(**row) for row in rows]

    def dismiss(self, name: str) -> None:
        """Stop showing a source that is gone for good. One that still runs comes back."""
        self._execute(delete(heartbeats).where(heartbeats.c.name == storable(name)))

    def keywords(self) -> list[str] | None:
        words: list[str] | None = self._read(lambda connection: connection.scalar(select(keywords.c.words)))
        return words

    def set_keywords(self, words: Sequence[str] | None, by: str = "") -> None:
        """None goes back to the settings' keywords."""
        if words is None:
            self._execute(delete(keywords))
            return
        tidy = list(dict.fromkeys(filter(None, (" ".join(storable(word).split()) for word in words))))
        if len(tidy) > MAX_KEYWORDS or any(len(word) > MAX_KEYWORD for word in tidy):
            raise InputError(
                f"Watch at most {MAX_KEYWORDS} keywords, of up to {MAX_KEYWORD} characters each."
            )
        self._upsert(keywords, [{"name": "watched", "words": tidy, "set_by": by, "set_at": now()}])

    def count_reads(self, source: str, day: date, more: int = 0) -> int:
        def count(connection: Connection) -> int:
            statement = insert(connection, reads).values(source=source, day=day, posts=more)
            added = statement.on_conflict_do_update(
                index_elements=["source", "day"], set_={"posts": reads.c.posts + more}
            )
            return int(connection.execute(added.returning(reads.c.posts)).scalar_one())

        return self._write(count)

    def remember(self, source: str, ids: Collection[str]) -> None:
        at = now()
        self._upsert(taken, [{"source": source, "id": storable(id), "taken_at": at} for id in sorted(ids)])

    def taken(self, source: str, ids: Collection[str]) -> set[str]:
        def find(connection: Connection) -> set[str]:
            query = select(taken.c.id).where(taken.c.source == source)
            return {
                id for some in _chunks(ids) for id in connection.scalars(query.where(taken.c.id.in_(some)))
            }

        return self._read(find)

    def taken_after(self, source: str, after: str, limit: int) -> list[str]:
        query = select(taken.c.id).where(taken.c.source == source, taken.c.id > storable(after))
        return self._read(
            lambda connection: list(connection.scalars(query.order_by(taken.c.id).limit(limit)))
        )

    def forget_taken(self, source: str, ids: Collection[str]) -> None:
        for some in _chunks(ids):
            self._execute(delete(taken).where(taken.c.source == source, taken.c.id.in_(some)))

    def expire(self, days: float) -> None:
        self._execute(
            delete(heartbeats).where(~heartbeats.c.live, heartbeats.c.beat_at < now() - _FINISHED_SHOWN)
        )
        if days:
            self._execute(delete(taken).where(taken.c.taken_at < now() - timedelta(days=days)))

    def _execute(self, statement: Executable) -> None:
        self._write(lambda connection: connection.execute(statement))

    def _upsert(self, table: Table, rows: Sequence[dict[str, object]]) -> None:
        self._write(lambda connection: upsert(connection, table, rows))

    def _read(self, work: Callable[[Connection], T]) -> T:
        if self._stop:
            return self._database.fetch(work, self._stop)
        with self._database.read() as connection:
            return work(connection)

    def _write(self, work: Callable[[Connection], T]) -> T:
        if self._stop:
            return self._database.persist(work, self._stop)
        with self._database.write() as connection:
            return work(connection)


def _chunks(ids: Collection[str]) -> Iterator[list[str]]:
    listed = [storable(id) for id in ids]
    return (listed[start : start + _CHUNK] for start in range(0, len(listed), _CHUNK))
