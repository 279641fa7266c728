"""From SOURCE arguments to running sources."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from ..core import metrics
from ..core.errors import InputError, SourceError
from ..core.handover import Inbox, Stopped
from ..core.settings import Settings
from ..core.source_state import BEAT_SECONDS, SourceState
from .options import Options
from .outlet import Outlet, explain
from .source import Source

log = logging.getLogger(__name__)

# Each of these modules has `open_source(settings, options)`, and is imported only when it is asked for.
NAMED = {
    "bluesky": ".bluesky",
    "mastodon": ".mastodon",
    "x": ".x.stream",
    "x-search": ".x.search",
    "http": ".endpoint",
    "sample": ".sample",
}


def open_sources(arguments: Sequence[str], settings: Settings, options: Options) -> list[Source]:
    """Connects to nothing, but raises a `TocsinError` for a missing file, token or keyword."""
    from .files.source import FileSource

    sources: list[Source] = []
    for argument in dict.fromkeys(arguments):
        if module := NAMED.get(argument):
            sources.append(import_module(module, __package__).open_source(settings, options))
        elif argument == "-" or Path(argument).exists():
            sources.append(FileSource(argument, options))
        else:
            raise InputError(f"{argument} is neither a file nor one of {', '.join(NAMED)}.")
    return sources


def run_sources(
    sources: Sequence[Source],
    inbox: Inbox,
    state: SourceState,
    stop: threading.Event,
    watch: Callable[[Sequence[Outlet]], None] = lambda outlets: None,
    check: Callable[[str, Callable[[], bool]], None] = lambda name, healthy: None,
) -> list[Outlet]:
    """Run the sources until all have ended, with every message durable, or until `stop` is set.

    One that fails is logged at once and shown in the console, and the others go on. If any failed,
    a `SourceError` is raised at the end. `watch` is called several times a second, and
    `check` is given each live source's health check.
    """
    outlets = [Outlet(source.name, inbox, state, stop) for source in sources]
    pairs = list(zip(sources, outlets, strict=True))
    for source, outlet in pairs:
        if source.live:
            check(source.name, outlet.healthy)
    turns = threading.Semaphore(4)  # a folder of a thousand files must not be open all at once
    threads = [_start(_run, source, outlet, turns, len(sources) == 1) for source, outlet in pairs]
    ended = threading.Event()
    beating = _start(_beat, pairs, state, ended)
    for thread in threads:
        while thread.is_alive():
            watch(outlets)
            thread.join(0.2)
    ended.set()
    beating.join(BEAT_SECONDS)
    watch(outlets)
    if failed := [f"{outlet.name}: {outlet.detail}" for outlet in outlets if outlet.status == "failed"]:
        raise SourceError("\n".join(failed))
    return outlets


def _start(target: Callable[..., None], *arguments: object) -> threading.Thread:
    # A daemon, because a thread that waits on a pipe or a socket cannot be woken to stop.
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def _run(source: Source, outlet: Outlet, turns: threading.Semaphore, alone: bool) -> None:
    faults: list[Exception] = []

    def read() -> None:
        try:
            source.run(outlet)
        except Exception as error:
            faults.append(error)
        finally:
            outlet.buffer.close()

    with threading.Semaphore() if source.live else turns:
        try:
            outlet.pause(0)
            _start(read)
            outlet.deliver()
            if faults:
                raise faults[0]
            outlet.status = "done"
        except Stopped:
            outlet.status = "stopped"
        except Exception as error:
            outlet.status, outlet.detail = "failed", explain(error)
            if not alone:
                log.error("%s: %s", outlet.name, outlet.detail)


def _heard(outlet: Outlet, start: float) -> float:
    return outlet.heard_at or start


def _beat(pairs: list[tuple[Source, Outlet]], state: SourceState, ended: threading.Event) -> None:
    """Apart from the sources, which a database that is away must not hold up."""
    for source, outlet in pairs:
        if source.live:
            metrics.SOURCE_LAST_HEARD.labels(outlet.name).set_function(partial(_heard, outlet, time.time()))
    written: dict[Outlet, tuple[str, float]] = {}
    with suppress(Stopped):
        state.expire(0)
        while True:
            last = ended.wait(0.25)
            for source, outlet in pairs:
                if outlet.status == "starting" and not source.live:
                    continue
                status, when = written.get(outlet, ("", 0))
                if status != outlet.status or (
                    status not in ("done", "failed") and time.time() - when > BEAT_SECONDS
                ):
                    written[outlet] = outlet.status, time.time()
                    state.beat(outlet.heartbeat(source.live))
            if last:
                return
