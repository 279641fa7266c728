"""Named users and their passwords."""

import secrets
import unicodedata
from functools import cache

import regex
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection

from ...core.errors import InputError
from ...storage import users
from ...storage.database import Database
from ...storage.users import Role, User

OWNER = "owner"
"""The admin whom a start-up link signs in: whoever can read the server's terminal."""

MIN_PASSWORD, MAX_PASSWORD = 10, 256

# Marks and joiners, because names in Sinhala and Odia need them.
_NAME = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}._\u200c\u200d-]{0,39}")
# OWASP's figures for Argon2id. The library's own take 64 MB and four cores from the worker.
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


def canonical(name: str) -> str:
    """A phone's keyboard adds a capital and a space."""
    return unicodedata.normalize("NFKC", name).strip().lower()


def add(database: Database, name: str, role: Role, password: str | None = None) -> str:
    """Gives the name as it is stored. With no password the user signs in by link or token alone."""
    name = canonical(name)
    if not _NAME.fullmatch(name):
        raise InputError("A name is up to 40 letters and digits, in any script, with . _ or - between.")
    hashed = None if password is None else _hash(password)
    with database.write() as connection:
        if not users.add(connection, name, role, hashed):
            raise InputError(f"There is already a user called {name}.")
    return name


def owner(database: Database) -> str:
    with database.write() as connection:
        users.add(connection, OWNER, "admin", None)
    return OWNER


def existing(connection: Connection, name: str) -> User:
    if user := _find(connection, name):
        return user
    raise InputError(f"There is no user called {name!r}. `tocsin users list` shows who there is.")


def set_password(database: Database, name: str, password: str) -> None:
    """Also signs the user out everywhere, since the old password may be in the wrong hands."""
    hashed = _hash(password)
    with database.write() as connection:
        name = existing(connection, name).name
        users.set_password(connection, name, hashed)
        users.revoke_all(connection, name, ("session", "link", "device"))


def verify(database: Database, name: str, password: str) -> User | None:
    """Takes as long for an unknown name as for a wrong password."""
    with database.read() as connection:
        user = _find(connection, name)
    try:
        _HASHER.verify((user and user.password_hash) or _decoy(), _encode(password))
    except VerificationError:
        return None
    return user


def _find(connection: Connection, name: str) -> User | None:
    name = canonical(name)
    return users.find(connection, name) if _NAME.fullmatch(name) else None


def _hash(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise InputError(f"A password has {MIN_PASSWORD} to {MAX_PASSWORD} characters. A few words do well.")
    return _HASHER.hash(_encode(password))


def _encode(password: str) -> bytes:
    """Two keyboards may compose the same letter differently."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_bytes())
