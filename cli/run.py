"""`tocsin run`"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .source_options import SOURCES, SOURCES_HELP, with_options

if TYPE_CHECKING:
    from ..core.handover import Inbox
    from ..core.service import Service
    from ..core.settings import Settings
    from ..ingest.source import Source
    from ..storage.database import Database


@with_options(SOURCES)
def command(
    sources: Annotated[list[str] | None, typer.Argument(help=SOURCES_HELP)] = None,
    once: Annotated[bool, typer.Option("--once", help="Exit when all is assessed. No console.")] = False,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="The console's port.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the console in a browser.")] = True,
    sample: Annotated[bool, typer.Option(help="With no source and no data yet, play the sample.")] = True,
    *,
    options: Any,
) -> None:
    """Run the sources, a worker and the console in one process.

    On a new installation with no source it plays an invented sample, into a database of its own.
    """
    from contextlib import nullcontext
    from dataclasses import replace

    from ..core.errors import InputError
    from ..core.service import start_logging
    from ..core.settings import load_settings
    from ..ingest.running import open_sources
    from ..storage.sample import apart, deployed

    settings = load_settings()
    start_logging()
    names = sources or (["sample"] if sample and not deployed(settings) else [])
    invented = "sample" in names
    if invented and set(names) != {"sample"}:
        raise InputError("The sample is invented, so it cannot run beside a real source.")
    if invented and once and options.speed is None:
        options = replace(options, speed=0)
    with apart(settings) if invented else nullcontext(settings) as settings:
        opened = open_sources(names, settings, options)
        if invented:
            home = settings.home / "sample"
            typer.echo(f"Playing an invented sample, into a database of its own in {home}.", err=True)
        elif not names:
            typer.echo(
                "No source is named, so this serves the stored posts. For a demonstration: tocsin run sample",
                err=True,
            )
        _run(settings, opened, once=once, port=port, browser=browser, invented=invented)


def _run(
    settings: "Settings",
    sources: "list[Source]",
    *,
    once: bool,
    port: int | None,
    browser: bool,
    invented: bool,
) -> None:
    from contextlib import ExitStack

    from ..agents.inbox import open_inbox
    from ..agents.worker import Worker
    from ..core.errors import TocsinError
    from ..core.service import Service
    from ..models import load
    from ..models.serving import Serving
    from ..storage.database import open_database
    from ..storage.models import ModelStore

    model = Serving(settings, load)
    with Service(settings, "run") as service, ExitStack() as stack:
        database = service.closing(open_database(settings, service.stop))
        if not invented:  # the sample's database knows of no promotion
            model.follow(ModelStore(database), service)
        worker = Worker(settings, database, model, service)
        inbox = stack.enter_context(open_inbox(settings, service.stop)) if settings.kafka else worker.inbox
        worker.start()
        if not once:
            from ..web import webhook
            from ..web.server import serving

            console = stack.enter_context(serving(settings, database, inbox, port=port))
            service.check("console", console.alive)
            console.announce(open_browser=browser)
            webhook.start(settings, database, service, console.url)
        failure = _feed(sources, inbox, database, service, once=once)
        if once:
            worker.catch_up()
        else:
            service.wait()
        if failure:
            raise failure
    if once and service.interrupted:
        raise TocsinError("Stopped before all was assessed. Run it again to go on.")


def _feed(
    sources: "list[Source]", inbox: "Inbox", database: "Database", service: "Service", *, once: bool
) -> Exception | None:
    """Run the sources to their end. One that fails after posts have come leaves the console up."""
    import logging

    from ..core import metrics
    from ..core.errors import SourceError
    from ..ingest.outlet import Outlet
    from ..ingest.running import run_sources
    from ..storage.sources import SourceStore
    from .ingest import progress, summarise

    if not sources:
        return None
    metrics.SERVICE_UP.labels("ingest").set(1)
    seen: set[Outlet] = set()
    try:
        with progress() as show:

            def watch(outlets: Sequence[Outlet]) -> None:
                seen.update(outlets)
                show(outlets)

            state = SourceStore(database, service.stop)
            outlets = run_sources(sources, inbox, state, service.stop, watch, service.check)
        summarise(outlets)
    except SourceError as error:
        if not any(outlet.posts for outlet in seen):
            raise
        if once:
            return error
        logging.getLogger(__name__).error("%s", error)
    return None
