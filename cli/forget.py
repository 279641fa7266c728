"""`tocsin forget`"""

from typing import Annotated

import typer


def command(
    posts: Annotated[
        list[str] | None, typer.Argument(metavar="[ID_OR_LINK]...", help="Each post's id or link.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="Only posts from this source, such as x or file.")
    ] = None,
    author: Annotated[str | None, typer.Option(help="Every stored post by this author.")] = None,
    every: Annotated[
        bool, typer.Option("--all", help="If several posts share an id, erase them all.")
    ] = False,
) -> None:
    """Erase posts for good, with their reposts. A replay does not bring them back."""
    from contextlib import closing

    from ..core.errors import InputError
    from ..core.settings import load_settings
    from ..storage.database import open_database
    from ..storage.withdrawal import find, withdraw
    from ..triage.reader import Reader

    if not posts and not author:
        raise InputError("Name a post by its id or link, or give --author.")
    settings = load_settings()
    with closing(open_database(settings)) as database:
        with database.read() as connection:
            keys = find(connection, posts or [], source, author, every=every)
        triage, erased = Reader(settings.desk), 0
        for start in range(0, len(keys), 1000):
            with database.write() as connection:
                erased += withdraw(connection, triage, keys[start : start + 1000])
        database.checkpoint()
    typer.echo(f"Erased {erased} stored post{'' if erased == 1 else 's'}, counting reposts.", err=True)
