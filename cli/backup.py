"""`tocsin backup`"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[Path, typer.Argument(help="The backup, such as tocsin-monday.zip.")],
    restore: Annotated[
        bool, typer.Option("--restore", help="Fill a new database from FILE instead.")
    ] = False,
) -> None:
    """Copy the database to a file while it is in use, or restore such a copy."""
    from contextlib import closing

    from ..core.errors import StorageError
    from ..core.settings import load_settings
    from ..storage import backup
    from ..storage.database import Database, database_url, revision_of

    # Not migrated first: a backup is what one takes before an upgrade.
    with closing(Database(database_url(load_settings()))) as database:
        if restore:
            typer.echo(f"Restored {database} as it was at {backup.restore(database, file)[:19]}Z.", err=True)
            return
        with database.read() as connection:
            if revision_of(connection) is None:
                raise StorageError(
                    f"There is nothing to back up in {database}. Check TOCSIN_HOME and TOCSIN_DATABASE_URL."
                )
        backup.save(database, file)
        typer.echo(f"Wrote {file}. It holds posts and password hashes: keep it private.", err=True)
