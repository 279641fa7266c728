"""`tocsin users`: who may use the console and the API."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ..storage.database import Database

command = typer.Typer(help="Say who may use the console and the API.", no_args_is_help=True)


class Role(StrEnum):
    viewer = "viewer"
    operator = "operator"
    admin = "admin"


_ROLES = "A viewer reads, an operator acts, and an admin also sets keywords and erases posts."
Name = Annotated[str, typer.Argument(metavar="NAME", help="The user's name.")]


@contextmanager
def _database(*, or_sample: bool = True) -> Iterator["Database"]:
    from ..core.settings import load_settings
    from ..storage import sample
    from ..storage.database import open_database

    settings = load_settings()
    if (invented := sample.instead(settings)) and or_sample:
        _say("Nothing is set up here yet, so this is for the invented sample.")
        settings = invented
    elif invented:
        _say("This is for real work, not the sample. Start `tocsin run` again, with your sources.")
    with closing(open_database(settings)) as database:
        yield database


def _ask_password() -> str:
    """Never an argument, which other users of the machine can see."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")


def _say(news: str) -> None:
    print(news, file=sys.stderr)


@command.command()
def add(
    name: Name,
    role: Annotated[Role, typer.Option(help=_ROLES)] = Role.operator,
    password: Annotated[bool, typer.Option(help="Without one, the user signs in by link or token.")] = True,
) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    from ..web.access import accounts

    with _database(or_sample=False) as database:
        secret = _ask_password() if password else None
        name = accounts.add(database, name, role.value, secret)
    _say(f"Added {name} as {role}." + ("" if secret else f" Next: tocsin users link {name}"))


@command.command("list")
def list_() -> None:
    """List the users."""
    from rich.console import Console
    from rich.table import Table

    from ..storage import users

    table = Table("name", "role", "password", "sessions", "tokens", box=None, pad_edge=False)
    with _database() as database, database.read() as connection:
        held = users.count_held(connection, "session"), users.count_held(connection, "token")
        for user in users.everyone(connection):
            counts = (str(count.get(user.name, 0)) for count in held)
            table.add_row(user.name, user.role, "yes" if user.password_hash else "no", *counts)
    Console().print(table)


@command.command()
def password(name: Name) -> None:
    """Set a user's password, and sign them out everywhere."""
    from ..web.access import accounts

    with _database() as database:
        with database.read() as connection:
            name = accounts.existing(connection, name).name
        accounts.set_password(database, name, _ask_password())
    _say(f"{name} has a new password.")


@command.command()
def role(name: Name, role: Annotated[Role, typer.Argument(help=_ROLES)]) -> None:
    """Change a user's role. It holds from their next request."""
    from ..storage import users
    from ..web.access import accounts

    with _database() as database, database.write() as connection:
        name = accounts.existing(connection, name).name
        users.set_role(connection, name, role.value)
    _say(f"{name} is now {role}.")


@command.command()
def link(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Unset, the admin `owner`.")] = None,
    minutes: Annotated[int, typer.Option(min=1, max=7 * 24 * 60, help="How long it lasts.")] = 60,
) -> None:
    """Print a link that signs a user in once. A terminal also shows it as a QR code, for a phone."""
    from ..core.settings import load_settings
    from ..storage.liveness import last_console
    from ..web.access import accounts, credentials
    from ..web.address import public_url

    console = load_settings().console
    with _database() as database:
        with database.read() as connection:
            url = console.url or last_console(connection) or public_url(console)
        url = credentials.sign_in_link(
            database, url, name or accounts.owner(database), timedelta(minutes=minutes)
        )
    if sys.stdout.isatty():
        import segno

        segno.make(url).terminal(compact=True)
    print(url)


@command.command()
def token(
    name: Name,
    days: Annotated[int | None, typer.Option(min=1, max=3650, help="Unset, it lasts until revoked.")] = None,
) -> None:
    """Print a new API token, which has the user's role. It is shown only this once."""
    from ..web.access import credentials

    with _database() as database:
        print(credentials.issue(database, "token", name, timedelta(days=days) if days else None))


@command.command()
def revoke(name: Name) -> None:
    """End all of a user's sessions, tokens and links, as when a phone is lost."""
    from ..storage import users
    from ..web.access import accounts

    with _database() as database, database.write() as connection:
        name = accounts.existing(connection, name).name
        users.revoke_all(connection, name, ("session", "token", "link", "device"))
    _say(f"{name} is signed out everywhere, and has no tokens.")


@command.command()
def remove(name: Name) -> None:
    """Remove a user. What they did stays in each incident's history."""
    from ..storage import users
    from ..web.access import accounts

    with _database() as database, database.write() as connection:
        name = accounts.existing(connection, name).name
        users.remove(connection, name)
    _say(f"Removed {name}.")
