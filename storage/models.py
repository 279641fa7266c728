"""The trainer's runs and its promoted models. They are in the database, which every worker can reach."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    LargeBinary,
    Table,
    Text,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from ..core.errors import InputError, StorageError
from ..core.post import now
from ..core.retraining import Promotion, Run
from .database import Database, lock, upsert
from .file_lock import try_lock
from .schema import Json, Key, UtcTime, metadata, posts

KEPT = 30
"""Promotions of each model, and so how far back a rollback can go before it reaches the base."""

model_runs = Table(
    "model_runs",
    metadata,
    Column("pk", Key, primary_key=True),
    Column("model", Text, nullable=False),
    Column("started_at", UtcTime, nullable=False),
    Column("ended_at", UtcTime, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("counts", Json, nullable=False),
    Column("checks", Json, nullable=False),
    Column("serving", Text),
    Column("candidate", Text),
    sqlite_autoincrement=True,
)

promotions = Table(
    "promotions",
    metadata,
    Column("id", Key, primary_key=True),
    Column("model", Text, nullable=False),
    Column("base", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("undone_at", UtcTime),
    Column("archive", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

# Whether a corrected post is learnt from, or kept aside for the gate. Once written, a row never changes.
sides = Table(
    "sides",
    metadata,
    Column("post_pk", Key, primary_key=True, autoincrement=False),
    Column("aside", Boolean, nullable=False),
)


def runs(connection: Connection, limit: int = 20, model: str | None = None) -> list[Run]:
    """Newest first."""
    query = select(model_runs).order_by(model_runs.c.pk.desc()).limit(limit)
    rows = connection.execute(query.where(model_runs.c.model == model) if model else query)
    return [msgspec.convert(row, Run, from_attributes=True) for row in rows]


def list_promotions(connection: Connection) -> list[Promotion]:
    """Newest first, with those that were rolled back."""
    query = select(*(promotions.c[name] for name in Promotion.__struct_fields__))
    return [Promotion(**row) for row in connection.execute(query.order_by(promotions.c.id.desc())).mappings()]


class ModelStore:
    """`Published`, and the trainer's side of it."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def promotions(self) -> list[Promotion]:
        with self.database.read() as connection:
            return list_promotions(connection)

    def archive(self, promotion: Promotion) -> bytes:
        with self.database.read() as connection:
            return (
                connection.scalar(select(promotions.c.archive).where(promotions.c.id == promotion.id)) or b""
            )

    def runs(self, limit: int = 20, model: str | None = None) -> list[Run]:
        with self.database.read() as connection:
            return runs(connection, limit, model)

    def record(self, run: Run) -> None:
        with self.database.write() as connection:
            connection.execute(insert(model_runs).values(msgspec.structs.asdict(run)))

    def promote(self, run: Run, base: str, digest: str, archive: bytes, judged: list[Promotion]) -> bool:
        """Publish the run's candidate and record the run, both or neither.

        `judged` are the promotions as the run found them. If they have changed since, nothing is written.
        """
        with self.database.write() as connection:
            lock(connection, "promotions")
            if list_promotions(connection) != judged:
                return False
            row = {"model": run.model, "base": base, "digest": digest, "version": run.candidate}
            connection.execute(insert(promotions).values(**row, at=run.ended_at, archive=archive))
            connection.execute(insert(model_runs).values(msgspec.structs.asdict(run)))
            old = [each.id for each in judged if each.model == run.model][KEPT - 1 :]
            connection.execute(delete(promotions).where(promotions.c.id.in_(old)))
        return True

    def roll_back(self, promotion: Promotion) -> None:
        with self.database.write() as connection:
            lock(connection, "promotions")
            live = update(promotions).where(promotions.c.id == promotion.id, promotions.c.undone_at.is_(None))
            if not connection.execute(live.values(undone_at=now())).rowcount:
                raise InputError("Someone else has just rolled that promotion back.")

    def sides(self) -> dict[int, bool]:
        """By post: whether its correction is kept aside."""
        with self.database.write() as connection:
            connection.execute(delete(sides).where(~exists().where(posts.c.pk == sides.c.post_pk)))
            return dict(connection.execute(select(sides.c.post_pk, sides.c.aside)).all())

    def take_sides(self, new: Mapping[int, bool]) -> None:
        with self.database.write() as connection:
            upsert(connection, sides, [{"post_pk": pk, "aside": side} for pk, side in new.items()], update=())

    @contextmanager
    def sole_trainer(self) -> Iterator[bool]:
        """Whether no other trainer runs. If so, none can until this ends, or its process does."""
        if self.database.postgres:
            with self.database.read() as connection:
                connection.detach()  # so that leaving closes the session, which holds the lock
                alone = connection.scalar(select(func.pg_try_advisory_lock(zlib.crc32(b"trainer"))))
                connection.commit()
                yield bool(alone)
            return
        with ExitStack() as stack:
            try:
                alone = stack.enter_context(try_lock(Path(f"{self.database.url.database}-trainer")))
            except OSError as error:
                raise StorageError(f"Cannot write {error.filename}: {error.strerror}.") from None
            yield alone
