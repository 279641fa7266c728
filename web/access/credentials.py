"""The random secrets that stand for a user: sessions, API tokens, sign-in links and known devices."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta

from ...core.post import now
from ...storage import users
from ...storage.database import Database, Unavailable
from ...storage.users import Kind, User
from . import accounts

LINK_LIFE = timedelta(hours=1)
DEVICE_LIFE = timedelta(days=365)
LONGEST_SESSION = timedelta(days=30)


def issue(database: Database, kind: Kind, name: str, life: timedelta | None) -> str:
    """A new secret. It cannot be had again: only its digest is stored."""
    secret = f"tocsin_{secrets.token_urlsafe(24)}"
    with database.write() as connection:
        name = accounts.existing(connection, name).name
        users.grant(connection, _digest(secret), kind, name, None if life is None else now() + life)
    return secret


def sign_in_link(database: Database, url: str, name: str, life: timedelta = LINK_LIFE) -> str:
    """The secret is in the fragment, which reaches no proxy's log and no chat app's link preview."""
    return f"{url}/#sign-in={issue(database, 'link', name, life)}"


def holder(database: Database, kind: Kind, secret: str) -> User | None:
    with database.read() as connection:
        found = users.credential(connection, _digest(secret), kind)
    return found.user if found else None


def resume(database: Database, secret: str, idle: timedelta) -> User | None:
    """A session's user. Use keeps a session alive, so that nobody is thrown out in mid-shift."""
    with database.read() as connection:
        found = users.credential(connection, _digest(secret), "session")
    if found is None or found.expires_at is None:
        return None
    renewed = min(now() + idle, found.created_at + LONGEST_SESSION)
    if renewed - found.expires_at > idle / 24:
        # A full disk must not stop an operator reading.
        with suppress(Unavailable), database.write() as connection:
            users.extend(connection, _digest(secret), renewed)
    return found.user


def redeem(database: Database, secret: str) -> User | None:
    """A sign-in link's user, the first time only."""
    user = holder(database, "link", secret)
    return user if user and revoke(database, secret) else None


def revoke(database: Database, secret: str) -> bool:
    with database.write() as connection:
        return users.revoke(connection, _digest(secret))


def _digest(secret: str) -> bytes:
    """192 random bits need no slow hash."""
    return hashlib.sha256(secret.encode(errors="surrogatepass")).digest()
