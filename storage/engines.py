"""From a URL to an engine, with what each database must be told when it connects."""

import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, exc, make_url

from ..core.errors import SettingsError, StorageError

BUSY_SECONDS = 30


def parse_url(url: str) -> URL:
    wrong = SettingsError(
        "The database URL must be like postgresql://user:password@host/name or sqlite:///file."
    )
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        raise wrong from None
    # The rest of such a password would be taken for the host, and so be looked up and logged.
    if parsed.password is not None and url.split(":", 2)[2].count("@") > 1:
        raise SettingsError("The database URL has two @ signs. Write the one in the password as %40.")
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise wrong
    return parsed.set(drivername="sqlite")


def postgres_engine(url: URL) -> Engine:
    defaults = {
        "connect_timeout": "10",
        "keepalives_idle": "30",
        "keepalives_interval": "10",
        "keepalives_count": "3",
        "tcp_user_timeout": "60000",
        "client_encoding": "utf8",
        "application_name": "tocsin",
    }
    unset = {name: value for name, value in defaults.items() if name not in url.query}
    engine = create_engine(url, connect_args=unset, hide_parameters=True, pool_pre_ping=True, max_overflow=20)

    @event.listens_for(engine, "connect")
    def _configure(connection: Any, _: object) -> None:
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            raise StorageError(
                f"The database is in {encoding}, which cannot hold every script. Create it in UTF8."
            )
        # A plan that was prepared while a table was small scans it whole once it is large.
        connection.prepare_threshold = None
        # Compiling a query takes longer than any of ours runs.
        connection.execute("SET TIME ZONE 'UTC'; SET jit = off")
        connection.commit()

    return engine


def sqlite_engine(url: URL) -> Engine:
    path = Path(str(url.database))
    try:
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its -wal and -shm files the same mode
    except OSError as error:
        raise StorageError(f"Cannot create the database {path}: {error.strerror}.") from None
    arguments = {"timeout": BUSY_SECONDS, "isolation_level": None}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True, max_overflow=40)

    @event.listens_for(engine, "connect")
    def _configure(connection: sqlite3.Connection, _: object) -> None:
        connection.create_function("unhex", 1, bytes.fromhex, deterministic=True)  # built in only from 3.41
        # FULL, because a source moves on once a commit returns.
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
            "PRAGMA secure_delete = ON; PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 67108864"
        )

    return engine
