"""Users, and the digests of the secrets that stand for them. No secret itself is stored."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from sqlalchemy import Column, Connection, ForeignKey, LargeBinary, Table, Text, func, or_, select

from ..core.post import now
from .database import insert
from .schema import UtcTime, metadata

Role = Literal["viewer", "operator", "admin"]
Kind = Literal["session", "token", "link", "device"]

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text),
    Column("created_at", UtcTime, nullable=False),
)

credentials = Table(
    "credentials",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("user_name", Text, ForeignKey("users.name", ondelete="CASCADE"), nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("expires_at", UtcTime),
)


@dataclass(frozen=True)
class User:
    name: str
    role: Role
    password_hash: str | None = field(repr=False)
    created_at: datetime


@dataclass(frozen=True)
class Credential:
    user: User
    created_at: datetime
    expires_at: datetime | None


def add(connection: Connection, name: str, role: Role, password_hash: str | None) -> bool:
    """False if the name is taken."""
    row = insert(connection, users).values(
        name=name, role=role, password_hash=password_hash, created_at=now()
    )
    return connection.scalar(row.on_conflict_do_nothing().returning(users.c.name)) is not None


def find(connection: Connection, name: str) -> User | None:
    row = connection.execute(users.select().where(users.c.name == name)).first()
    return User(*row) if row else None


def everyone(connection: Connection) -> list[User]:
    return [User(*row) for row in connection.execute(users.select().order_by(users.c.name))]


def set_role(connection: Connection, name: str, role: Role) -> None:
    connection.execute(users.update().where(users.c.name == name).values(role=role))


def set_password(connection: Connection, name: str, password_hash: str) -> None:
    connection.execute(users.update().where(users.c.name == name).values(password_hash=password_hash))


def remove(connection: Connection, name: str) -> None:
    connection.execute(users.delete().where(users.c.name == name))


def grant(connection: Connection, digest: bytes, kind: Kind, name: str, expires_at: datetime | None) -> None:
    connection.execute(credentials.delete().where(credentials.c.expires_at <= now()))
    row = {"digest": digest, "kind": kind, "user_name": name, "created_at": now(), "expires_at": expires_at}
    connection.execute(credentials.insert(), row)


def credential(connection: Connection, digest: bytes, kind: Kind) -> Credential | None:
    """None if it is unknown, of another kind, or has expired."""
    row = connection.execute(
        select(users, credentials.c.created_at, credentials.c.expires_at)
        .join(credentials)
        .where(credentials.c.digest == digest, credentials.c.kind == kind)
        .where(or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > now()))
    ).first()
    return Credential(User(*row[:-2]), *row[-2:]) if row else None


def extend(connection: Connection, digest: bytes, expires_at: datetime) -> None:
    connection.execute(
        credentials.update().where(credentials.c.digest == digest).values(expires_at=expires_at)
    )


def revoke(connection: Connection, digest: bytes) -> bool:
    """True for exactly one of those who revoke it at once."""
    return connection.execute(credentials.delete().where(credentials.c.digest == digest)).rowcount == 1


def revoke_all(connection: Connection, name: str, kinds: Collection[Kind]) -> None:
    held = (credentials.c.user_name == name, credentials.c.kind.in_(kinds))
    connection.execute(credentials.delete().where(*held))


def count_held(connection: Connection, kind: Kind) -> dict[str, int]:
    """How many live credentials of this kind each user holds."""
    rows = connection.execute(
        select(credentials.c.user_name, func.count())
        .where(credentials.c.kind == kind)
        .where(or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > now()))
        .group_by(credentials.c.user_name)
    )
    return {row[0]: row[1] for row in rows}
