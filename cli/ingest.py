"""`tocsin ingest`: from sources to the topic."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .source_options import SOURCES, SOURCES_HELP, with_options

if TYPE_CHECKING:
    from ..ingest.outlet import Outlet

_REPORT_SECONDS = 10


@with_options(SOURCES)
def command(sources: Annotated[list[str], typer.Argument(help=SOURCES_HELP)], *, options: Any) -> None:
    """Publish posts to Kafka, or to the database if there is no Kafka. Exits when every file is done."""
    from ..agents.inbox import open_inbox
    from ..core.errors import InputError
    from ..core.service import Service
    from ..core.settings import load_settings
    from ..ingest.running import open_sources, run_sources
    from ..storage.database import open_database
    from ..storage.sources import SourceStore

    if "sample" in sources:
        raise InputError("The sample's invented pleas must not reach a real feed. See it with `tocsin run`.")
    settings = load_settings()
    opened = open_sources(sources, settings, options)
    with (
        Service(settings, "ingest") as service,
        closing(open_database(settings, service.stop)) as database,
        open_inbox(settings, service.stop, database) as inbox,
        progress() as watch,
    ):
        state = SourceStore(database, service.stop)
        outlets = run_sources(opened, inbox, state, service.stop, watch, service.check)
        summarise(outlets)
        if any(outlet.status == "stopped" and not s.live for s, outlet in zip(opened, outlets, strict=True)):
            raise InputError("Stopped before the end. Run the same command again to go on.")


@contextmanager
def progress() -> Iterator[Callable[[Sequence["Outlet"]], None]]:
    """A `watch` for `run_sources`: one line on a terminal, or a line in the log now and then."""
    import logging
    import time

    terminal, said = sys.stderr.isatty(), time.monotonic()

    def watch(outlets: Sequence["Outlet"]) -> None:
        nonlocal said
        busy = [outlet for outlet in outlets if outlet.status == "live"]
        line = "; ".join(
            f"{outlet.name}: {outlet.posts:,} posts" + (f" ({outlet.done:.0%})" if outlet.done else "")
            for outlet in busy
        )
        if terminal:
            # The cursor goes back to the margin, so that a log line overwrites this one.
            print(f"\x1b[K{line[:79]}", end="\r", file=sys.stderr, flush=True)
        elif any(outlet.done for outlet in busy) and time.monotonic() - said > _REPORT_SECONDS:
            said = time.monotonic()
            logging.getLogger(__name__).info("%s", line)

    try:
        yield watch
    finally:
        watch([])


def summarise(outlets: Sequence["Outlet"]) -> None:
    for outlet in outlets:
        parts = [f"{outlet.name}: {outlet.posts:,} {'post' if outlet.posts == 1 else 'posts'} taken"]
        parts += [f"{outlet.flawed:,} of them with a warning"] if outlet.flawed else []
        parts += [f"{outlet.rejected:,} left out"] if outlet.rejected else []
        print(", ".join(parts) + ".", file=sys.stderr)
