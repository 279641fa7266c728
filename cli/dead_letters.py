"""`tocsin dead-letters`"""

from typing import Annotated, Literal

import typer

command = typer.Typer(help="List, replay or drop what could not be read or assessed.", no_args_is_help=True)

Numbers = Annotated[
    list[int] | None, typer.Argument(min=1, max=2**62, help="The letters' numbers; by default, all.")
]


@command.command("list")
def list_(
    numbers: Numbers = None,
    format: Annotated[
        Literal["table", "jsonl"] | None,
        typer.Option(help="jsonl has each whole record, and is the default off a terminal."),
    ] = None,
) -> None:
    """Show each letter with its reason, oldest first."""
    import json
    import sys
    from contextlib import closing

    from ..core.settings import load_settings
    from ..storage.database import open_database
    from ..storage.dead_letters import letters

    table = format == "table" or (format is None and sys.stdout.isatty())
    letter = None
    with closing(open_database(load_settings())) as database:
        for letter in letters(database, numbers or ()):
            payload = letter.payload.decode(errors="replace")
            if table:
                print(
                    f"{letter.pk:>6}  {letter.at:%Y-%m-%d %H:%M:%SZ}  {letter.origin}  {letter.size:,} bytes"
                )
                for line in (letter.reason, payload[:160]):
                    print(" " * 7, "".join(c if c.isprintable() else "\ufffd" for c in line))
            else:
                row = {"number": letter.pk, "at": letter.at.isoformat(), "origin": letter.origin}
                print(json.dumps(row | {"reason": letter.reason, "size": letter.size, "record": payload}))
    if letter is None:
        typer.echo("There are no dead letters.", err=True)


@command.command()
def replay(numbers: Numbers = None) -> None:
    """Try letters again, as after an upgrade. Those that still cannot be read stay."""
    import threading
    from contextlib import closing

    from ..agents import replay
    from ..agents.inbox import open_inbox
    from ..core.service import start_logging
    from ..core.settings import load_settings
    from ..storage.database import open_database

    settings = load_settings()
    start_logging()
    with (
        closing(open_database(settings)) as database,
        open_inbox(settings, threading.Event(), database) as inbox,
    ):
        sent, stayed = replay.replay(database, inbox, numbers or ())
    typer.echo(f"Replayed {sent}. {stayed} still cannot be read.", err=True)


@command.command()
def drop(
    numbers: Annotated[
        list[int] | None, typer.Argument(min=1, max=2**62, help="The letters' numbers.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Drop every letter.")] = False,
) -> None:
    """Remove letters for good."""
    from contextlib import closing

    from ..core.errors import InputError
    from ..core.settings import load_settings
    from ..storage import dead_letters
    from ..storage.database import open_database

    if bool(numbers) == every:
        raise InputError("Give either the letters' numbers or --all.")
    with closing(open_database(load_settings())) as database:
        chosen = [letter.pk for letter in dead_letters.letters(database, numbers or ())]
        with database.write() as connection:
            dead_letters.remove(connection, chosen)
        database.checkpoint()
    typer.echo(f"Dropped {len(chosen)}.", err=True)
