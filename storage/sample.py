"""The database for the invented sample, which is never the deployment's own."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import SecretStr

from ..core.errors import StorageError
from ..core.settings import Settings
from .database import FILE_NAME, open_database, sqlite_url, used_table
from .file_lock import try_lock


def deployed(settings: Settings) -> bool:
    """Whether someone has set up a broker or a database, or has stored posts or users in the default one."""
    if settings.kafka or settings.database_url:
        return True
    if not (settings.home / FILE_NAME).exists():
        return False
    with closing(open_database(settings)) as database, database.read() as connection:
        return used_table(connection) is not None


def instead(settings: Settings) -> Settings | None:
    """The settings of the sample, if that is all there is: it is playing, or nothing else has run here."""
    folder = settings.home / "sample"
    if not (folder / FILE_NAME).exists() or deployed(settings):
        return None
    with try_lock(folder / "lock") as idle:
        return None if idle and (settings.home / FILE_NAME).exists() else _pointed_at(folder, settings)


@contextmanager
def apart(settings: Settings) -> Iterator[Settings]:
    """The same settings, but for an empty SQLite file of its own, and with no broker and no alerts."""
    folder = settings.folder("sample")
    with try_lock(folder / "lock") as idle:
        if not idle:
            raise StorageError("The sample is playing already, in another terminal. Stop that one first.")
        for suffix in ("", "-wal", "-shm"):
            (folder / f"{FILE_NAME}{suffix}").unlink(missing_ok=True)
        yield _pointed_at(folder, settings)


def _pointed_at(folder: Path, settings: Settings) -> Settings:
    url = SecretStr(sqlite_url(folder / FILE_NAME))
    return settings.model_copy(update={"database_url": url, "kafka": None, "alerts": type(settings.alerts)()})
