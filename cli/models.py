"""`tocsin models`"""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..core.errors import InputError

if TYPE_CHECKING:
    from ..core.retraining import Run
    from ..core.settings import Settings
    from ..storage.models import ModelStore

command = typer.Typer(help="Show the serving model and the trainer's runs; undo a promotion.")

Format = Annotated[
    Literal["table", "jsonl"], typer.Option(help="jsonl has one whole run a line, and nothing else.")
]
Limit = Annotated[int, typer.Option(min=1, max=10**6, help="How many runs to show, newest first.")]

_MINUTES = {"m": 1, "h": 60, "d": 24 * 60}


@contextmanager
def _opened() -> "Iterator[tuple[Settings, ModelStore]]":
    from ..core.service import start_logging
    from ..core.settings import load_settings
    from ..storage.database import open_database
    from ..storage.models import ModelStore

    settings = load_settings()
    start_logging()
    with closing(open_database(settings)) as database:
        yield settings, ModelStore(database)


@command.callback(invoke_without_command=True)
def _default(context: typer.Context, format: Format = "table", limit: Limit = 6) -> None:
    if context.invoked_subcommand is None:
        list_(format, limit)


@command.command("list")
def list_(format: Format = "table", limit: Limit = 6) -> None:
    """Show what serves, and the latest runs. This machine's `classify` then uses what serves."""
    import msgspec

    from ..models.bundle import PARTS
    from ..models.promoted import Shelf

    with _opened() as (settings, store):
        shelf, runs = Shelf(settings), store.runs(limit)
        bundle = shelf.follow(store)
    if format == "jsonl":
        for run in runs:
            print(msgspec.json.encode(run).decode())
        return
    print(f"Serving {bundle.version}")
    origin = f"from {settings.model.bundle}" if settings.model.bundle else "as shipped"
    for name in PARTS:
        live = shelf.live.get(name)
        print(f"  {name:<8} {f'promoted on {live.at:%Y-%m-%d %H:%M}Z' if live else origin}")
    if not runs:
        typer.echo("The trainer has not run yet. Start it with: tocsin retrain", err=True)
    for run in runs:
        _show(run)


def _show(run: "Run") -> None:
    versions = " -> ".join(filter(None, (run.serving, run.candidate)))
    print(f"\n{run.ended_at:%Y-%m-%d %H:%M}Z  {run.model}  {run.verdict}  {versions}\n  {run.reason}")
    if run.counts:
        print("  " + ", ".join(f"{kind.replace('_', ' ')} {count:,}" for kind, count in run.counts.items()))
    if run.checks:
        width = max(len(check.name) for check in run.checks)
        print(f"  {'':<{width}}   rows  serving  candidate  at worst  floor")
        for c in run.checks:
            print(
                f"  {c.name:<{width}} {c.rows:>6} {100 * c.serving:>8.1f} {100 * c.candidate:>10.1f}"
                f" {100 * c.low:>+9.1f} {100 * c.floor:>+6.1f}{'' if c.passed else '  failed'}"
            )


@command.command()
def rollback(
    model: Annotated[
        Literal["urgency", "dialect"] | None, typer.Argument(help="By default, the one promoted last.")
    ] = None,
) -> None:
    """Undo the latest promotion. The workers go back to the model before it within seconds."""
    from ..models.promoted import Shelf

    with _opened() as (settings, store):
        shelf = Shelf(settings)
        live = [each for each in shelf.usable(store.promotions()) if model in (None, each.model)]
        if not live:
            raise InputError(f"No promoted {model + ' ' if model else ''}model serves: nothing to roll back.")
        store.roll_back(live[0])
        version = shelf.follow(store).version
    typer.echo(
        f"Rolled back the {live[0].model} model of {live[0].at:%Y-%m-%d %H:%M}Z. Now serving {version}.\n"
        "To have it look at recent posts: tocsin models assess-again",
        err=True,
    )


@command.command()
def assess_again(
    since: Annotated[str, typer.Option(help="How far back, by time of receipt: 90m, 24h, 7d.")] = "24h",
) -> None:
    """Have the workers assess recent posts again, behind new ones, so that missed pleas come up."""
    import time

    from ..core.post import now
    from ..models.serving import POLL_SECONDS
    from ..storage import queue

    if not (match := re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?([mhd])", since.strip().lower())):
        raise InputError(f"--since is {since!r}. Give minutes, hours or days, like 90m, 24h or 7d.")
    span = timedelta(minutes=float(match[1]) * _MINUTES[match[2]])
    with _opened() as (_, store):
        # A worker that has yet to switch would assess them with the model that missed them.
        for promotion in store.promotions():
            age = (now() - (promotion.undone_at or promotion.at)).total_seconds()
            time.sleep(max(0, 5 * POLL_SECONDS - max(age, 0)))
        with store.database.write() as connection:
            count = queue.assess_again(connection, now() - span)
    typer.echo(f"{count:,} posts wait for a worker to assess them again.", err=True)
