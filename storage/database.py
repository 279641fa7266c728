"""The connection to SQLite or Postgres: transactions, locks, migration, and waiting out a failure."""

import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Table, exc, inspect, text
from sqlalchemy.dialects import postgresql, sqlite

from ..core import metrics
from ..core.errors import StorageError
from ..core.handover import Stopped
from ..core.outage import Outage
from ..core.settings import Settings
from .engines import BUSY_SECONDS, parse_url, postgres_engine, sqlite_engine

T = TypeVar("T")

FILE_NAME = "tocsin.db"
MIGRATIONS = Path(__file__).parent / "migrations"
# A process that freezes with a lock in hand must not hold up the others for long.
_UNLESS_FROZEN = "set_config('idle_in_transaction_session_timeout', '15s', true)"

_OUTAGE = Outage("The database answers again.")
# Refusals at connection time that waiting will not cure. libpq gives them no error code.
_REFUSALS = ("authentication failed", "does not exist", "no password supplied", "no pg_hba.conf entry")


class Unavailable(StorageError):
    """The database is away, busy or full. The transaction is undone, unless its commit was cut off."""


class Database:
    """Any thread may use it. A transaction raises `Unavailable` if it is worth trying again."""

    def __init__(self, url: str) -> None:
        """Connects to nothing yet. `open_database` also brings the schema up to date."""
        self.url = parse_url(url)
        self.postgres = self.url.get_backend_name() == "postgresql"
        self.engine = postgres_engine(self.url) if self.postgres else sqlite_engine(self.url)
        # SQLite's own wait for the write lock is a poll, in which a busy writer starves the others.
        self._turn = threading.Lock()

    def __str__(self) -> str:
        """Where it is, with no secret."""
        url = self.url
        return (
            f"Postgres at {url.host or 'localhost'}:{url.port or 5432}"
            if self.postgres
            else f"{url.database}"
        )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Blocks no writer. On SQLite it is one snapshot; on Postgres each statement has its own."""
        with self._explained(), self.engine.connect() as connection:
            if not self.postgres:
                connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Commits on leaving. On SQLite writers take turns; on Postgres `lock` does that. Never nest it."""
        with self._explained(), self._in_turn(), self.engine.begin() as connection:
            if not self.postgres:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def persist(self, work: Callable[[Connection], T], stop: threading.Event) -> T:
        """Commit `work`, however many tries it takes. It must be harmless twice. Raises `Stopped`."""

        def attempt() -> T:
            with self.write() as connection:
                return work(connection)

        return patiently(attempt, stop)

    def fetch(self, query: Callable[[Connection], T], stop: threading.Event) -> T:
        """Read, however many tries it takes. Raises `Stopped`."""

        def attempt() -> T:
            with self.read() as connection:
                return query(connection)

        return patiently(attempt, stop)

    def migrate(self) -> None:
        """Bring the schema up to date. Any number of processes may try at once."""
        known = known_revisions()
        with self.read() as connection:
            found = revision_of(connection)
        if found == known[-1]:
            return
        if found and found not in known:
            raise StorageError(
                f"The database ({self}) has schema {found}, from a newer Tocsin; this one knows up to "
                f"{known[-1]}. Upgrade Tocsin."
            )
        with self.write() as connection:
            upgrade(connection, known[-1])

    def checkpoint(self) -> None:
        """Empty SQLite's log, which holds the old pages of erased posts, unless it is being read."""
        if not self.postgres:
            with (
                self._explained(),
                self._in_turn(),
                closing(sqlite3.connect(str(self.url.database), 0.1)) as own,
            ):
                own.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        if self.postgres:
            yield
            return
        if not self._turn.acquire(timeout=BUSY_SECONDS):
            raise Unavailable(f"The database ({self}) is busy.")
        try:
            yield
        finally:
            self._turn.release()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        driver = self.engine.dialect.loaded_dbapi
        try:
            yield
        except exc.TimeoutError:
            raise Unavailable(f"The database ({self}) is busy.") from None
        except (exc.DBAPIError, driver.Error) as error:
            cause = getattr(error, "orig", error)
            kind = _postgres_fault(cause) if self.postgres else _sqlite_fault(cause)
            if kind is None:
                raise
            raise kind(f"Cannot use the database ({self}): {_first_line(cause)}.") from None


def database_url(settings: Settings) -> str:
    url = settings.database_url
    return url.get_secret_value() if url else sqlite_url(settings.folder() / FILE_NAME)


def sqlite_url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def open_database(settings: Settings, stop: threading.Event | None = None) -> Database:
    """The configured database, with its schema up to date. Given `stop`, it waits for one that is not up."""
    database = Database(database_url(settings))
    if stop is None:
        database.migrate()
    else:
        patiently(database.migrate, stop)
    return database


def patiently(attempt: Callable[[], T], stop: threading.Event) -> T:
    """Call `attempt` until it raises no `Unavailable`. Raises `Stopped` if `stop` is set while it waits."""
    pause, waited = 0.05, False
    while True:
        try:
            result = attempt()
        except Unavailable as error:
            metrics.DATABASE_ERRORS.inc()
            _OUTAGE.goes_on(f"{error} Waiting for it.")
            waited = True
        else:
            if waited:
                _OUTAGE.over()
            return result
        if stop.wait(pause):
            raise Stopped("Stopped while waiting for the database.")
        pause = min(pause * 2, 2)


def lock(connection: Connection, name: str) -> None:
    """Hold `name` until this write transaction ends. SQLite's one writer holds every name already."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(
            f"SELECT {_UNLESS_FROZEN}, pg_advisory_xact_lock({zlib.crc32(name.encode())})"
        )


def expect_row_locks(connection: Connection) -> None:
    """For a transaction that locks rows without calling `lock`."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT {_UNLESS_FROZEN}")


def insert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing`, `on_conflict_do_update` and `excluded`."""
    return postgresql.insert(table) if connection.dialect.name == "postgresql" else sqlite.insert(table)


def upsert(
    connection: Connection,
    table: Table,
    rows: Sequence[Mapping[str, Any]],
    *,
    on: Sequence[str] = (),
    update: Sequence[str] | None = None,
) -> None:
    """Insert `rows`. One that clashes `on` those columns (the primary key, if none) sets `update` instead.

    `update` is by default all the other columns given; `()` leaves the stored row alone.
    """
    if not rows:
        return
    on = on or table.primary_key.columns.keys()
    names = [name for name in rows[0] if name not in on] if update is None else update
    statement = insert(connection, table)
    if names:
        changes = {name: statement.excluded[name] for name in names}
        connection.execute(statement.on_conflict_do_update(index_elements=on, set_=changes), rows)
    else:
        connection.execute(statement.on_conflict_do_nothing(index_elements=on), rows)


def known_revisions() -> list[str]:
    """Read from the files' names, for Alembic takes longer to import than a command takes to run."""
    return sorted(path.name[1:5] for path in (MIGRATIONS / "versions").glob("v*.py"))


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()


def used_table(connection: Connection) -> str | None:
    """The name of a table that shows the database to be in use, if any does."""
    for name in ("posts", "users", "tombstones"):
        if inspect(connection).has_table(name) and connection.scalar(text(f"SELECT 1 FROM {name} LIMIT 1")):
            return name
    return None


def upgrade(connection: Connection, revision: str) -> None:
    from alembic import command, config

    alembic = config.Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    lock(connection, "migration")
    try:
        command.upgrade(alembic, revision)
    except exc.DBAPIError as error:
        if "already exists" not in str(error.orig):
            raise
        raise StorageError(f"The database is in use by something else: {_first_line(error.orig)}.") from None


def _postgres_fault(error: BaseException) -> type[StorageError] | None:
    """By the classes of "PostgreSQL Error Codes". None is a fault of the statement or its data."""
    from psycopg import InterfaceError, OperationalError

    state = getattr(error, "sqlstate", None)
    if state is None:
        if "invalid connection option" in str(error):
            return StorageError
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        return StorageError if any(words in str(error) for words in _REFUSALS) else Unavailable
    if state[:2] in ("08", "40", "53", "55", "57", "58") or state in ("25006", "25P03"):
        return Unavailable
    return StorageError if state[:2] in ("28", "3D", "XX") or state in ("42501", "42P01") else None


def _sqlite_fault(error: BaseException) -> type[StorageError] | None:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return Unavailable
    lasting = (
        sqlite3.SQLITE_NOTADB,
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_READONLY,
        sqlite3.SQLITE_CANTOPEN,
    )
    return StorageError if code in lasting else None


def _first_line(error: BaseException | None) -> str:
    """Postgres's later lines may quote a row."""
    return str(error).partition("\n")[0].rstrip(".")
