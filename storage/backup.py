"""A copy of the whole database at one moment, in one file, taken while it is in use.

The file is a zip: `manifest.json`, and either SQLite's own file or each Postgres table in COPY's text form.
"""

import io
import json
import os
import shutil
import sqlite3
import tempfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from sqlalchemy import Connection, MetaData, Table, func, select

from ..core.errors import InputError, StorageError
from ..core.post import now
from .database import Database, known_revisions, revision_of, upgrade, used_table

FORMAT = 1
_MANIFEST, _SQLITE_FILE = "manifest.json", "tocsin.db"


def save(database: Database, path: Path) -> None:
    """The file appears only once it is whole."""
    if path.exists():
        raise InputError(f"{path} exists already. Name a new file.")
    try:
        with tempfile.TemporaryDirectory(prefix=".tocsin-backup-", dir=path.parent) as folder:
            draft = Path(folder) / "backup.zip"
            draft.touch(mode=0o600)
            with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive, database.read() as connection:
                if database.postgres:
                    connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                manifest = {
                    "format": FORMAT,
                    "engine": connection.dialect.name,
                    "schema": revision_of(connection),
                    "taken_at": now().isoformat(),
                }
                archive.writestr(_MANIFEST, json.dumps(manifest))
                if database.postgres:
                    _save_tables(connection, archive)
                else:
                    with closing(sqlite3.connect(Path(folder) / _SQLITE_FILE)) as copy:
                        _driver(connection).backup(copy)
                    archive.write(Path(folder) / _SQLITE_FILE, _SQLITE_FILE)
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.rename(path)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from None


def restore(database: Database, path: Path) -> str:
    """Fill a new database of the same kind, all or nothing. Gives the time at which the backup was taken."""
    try:
        with ZipFile(path) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] != FORMAT or manifest["schema"] not in known_revisions():
                raise InputError(f"{path} is from a newer Tocsin. Upgrade Tocsin.")
            if manifest["engine"] != database.engine.dialect.name:
                raise InputError(
                    f"{path} is of a {manifest['engine']} database, and can be restored only to one."
                )
            if database.postgres:
                with database.write() as connection:
                    _restore_tables(connection, archive, manifest["schema"])
            else:
                _restore_file(database, archive)
    except OSError as error:
        raise InputError(f"Cannot restore {path}: {error.strerror}.") from None
    except (BadZipFile, zlib.error, KeyError, ValueError):
        raise InputError(f"{path} is not a Tocsin backup, or it is damaged.") from None
    database.migrate()
    return str(manifest["taken_at"])


def _save_tables(connection: Connection, archive: ZipFile) -> None:
    for table in _tables(connection):
        with (
            archive.open(table.name, "w", force_zip64=True) as member,
            io.BufferedWriter(member, 1 << 20) as buffered,
            _driver(connection).cursor().copy(f'COPY "{table.name}" TO STDOUT') as rows,
        ):
            for row in rows:
                buffered.write(row)
    sequences = connection.exec_driver_sql(
        "SELECT sequencename, last_value FROM pg_sequences "
        "WHERE schemaname = current_schema() AND last_value IS NOT NULL"
    )
    archive.writestr("sequences.json", json.dumps(dict(sequences.all())))


def _restore_tables(connection: Connection, archive: ZipFile, revision: str) -> None:
    _refuse_if_used(connection)
    if revision_of(connection) not in (None, revision):
        raise StorageError("This database has tables of another version. Restore into an empty one.")
    upgrade(connection, revision)
    tables = _tables(connection)
    connection.exec_driver_sql("TRUNCATE " + ", ".join(f'"{table.name}"' for table in tables))
    for table in tables:
        with (
            archive.open(table.name) as member,
            _driver(connection).cursor().copy(f'COPY "{table.name}" FROM STDIN') as rows,
        ):
            shutil.copyfileobj(member, rows)
    for name, value in json.loads(archive.read("sequences.json")).items():
        connection.execute(select(func.setval(name, value)))


def _restore_file(database: Database, archive: ZipFile) -> None:
    with database.read() as connection:
        _refuse_if_used(connection)
    target = Path(str(database.url.database))
    with (
        tempfile.TemporaryDirectory(prefix=".tocsin-restore-", dir=target.parent) as folder,
        closing(sqlite3.connect(archive.extract(_SQLITE_FILE, folder))) as saved,
        closing(sqlite3.connect(target)) as live,
    ):
        saved.backup(live)


def _refuse_if_used(connection: Connection) -> None:
    if name := used_table(connection):
        raise StorageError(f"This database has {name} already. Restore into a new one.")


def _tables(connection: Connection) -> list[Table]:
    """As the database has them, each after those that it refers to."""
    found = MetaData()
    found.reflect(connection)
    return found.sorted_tables


def _driver(connection: Connection) -> Any:
    return connection.connection.driver_connection
