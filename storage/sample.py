"""The database for the invented sample, which is never the deployment's own."""

import fcntl
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pydantic import SecretStr

from ..core.errors import StorageError
from ..core.settings import Settings
from .database import FILE_NAME, open_database, sqlite_url, used_table


def deployed(settings: Settings) -> bool:
    """Whether someone has set up a broker or a database, or has stored posts or users in the default one."""
    if settings.kafka or settings.database_url:
        return True
    if not (settings.home / FILE_NAME).exists():
        return False
    with closing(open_database(settings)) as database, database.read() as connection:
        return used_table(connection) is not None


@contextmanager
def apart(settings: Settings) -> Iterator[Settings]:
    """The same settings, but for an empty SQLite file of its own, and with no broker and no alerts."""
    folder = settings.folder("sample")
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StorageError(
                "The sample is playing already, in another terminal. Stop that one first."
            ) from None
        for suffix in ("", "-wal", "-shm"):
            (folder / f"{FILE_NAME}{suffix}").unlink(missing_ok=True)
        url = SecretStr(sqlite_url(folder / FILE_NAME))
        yield settings.model_copy(
            update={"database_url": url, "kafka": None, "alerts": type(settings.alerts)()}
        )
