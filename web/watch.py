"""Whether the feed is live, and if not, why. A feed that has died must never look merely quiet."""

import logging
import threading
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct, structs

from ..core import metrics
from ..core.errors import StorageError
from ..core.incident import Figures
from ..core.post import now
from ..core.service import Pulse, describe
from ..core.source_state import Heartbeat
from ..storage.database import Database
from ..storage.desk import summary
from ..storage.desk.desk import Desk
from ..storage.liveness import Worker, workers_seen
from ..storage.queue import backlog
from ..storage.sources import SourceStore

log = logging.getLogger(__name__)

WORKER_SILENCE = timedelta(seconds=30)  # six of a worker's beats
BEHIND = timedelta(minutes=2)
STALE = timedelta(seconds=15)


class Trouble(Struct, frozen=True):
    about: Literal["database", "worker", "backlog", "source"]
    text: str
    source: str | None = None


class Vitals(Struct, frozen=True, kw_only=True):
    now: datetime
    """When this was read, by the server's clock."""
    troubles: tuple[Trouble, ...]
    """Each reason why pleas may be missing from the queue."""
    listening: bool = False
    """Some source is at work. With none, and no trouble, every file has been read to its end."""
    sources: tuple[Heartbeat, ...] = ()
    workers: tuple[Worker, ...] = ()
    pending: int = 0
    figures: Figures | None = None


class Watch:
    """One thread calls `look`; any may call `vitals`, which never blocks."""

    def __init__(self, database: Database, desk: Desk) -> None:
        self._database, self._desk = database, desk
        self._last = Vitals(now=now(), troubles=())

    def vitals(self) -> Vitals:
        if now() - self._last.now < STALE:
            return self._last
        away = Trouble("database", "The database does not answer. What you see may be out of date.")
        return structs.replace(self._last, now=now(), troubles=(away,))

    def look(self) -> None:
        """Also sets the incident gauges, or removes them: a stale zero would keep an alert silent."""
        try:
            self._look()
        except Exception:
            metrics.INCIDENTS.clear()
            metrics.UNCLAIMED_AGE.clear()
            raise

    def _look(self) -> None:
        moment = now()
        with self._database.read() as connection:
            workers = workers_seen(connection, moment - WORKER_SILENCE)
            waiting = backlog(connection)
        sources = SourceStore(self._database).heartbeats()
        figures = summary.figures(self._desk)
        summary.publish(figures)
        self._last = Vitals(
            now=moment,
            troubles=tuple(_troubles(moment, sources, workers, waiting.count, waiting.oldest)),
            listening=any(
                one.status in ("starting", "live") and one.trouble(moment) is None for one in sources
            ),
            sources=tuple(sources),
            workers=tuple(workers),
            pending=waiting.count,
            figures=figures,
        )


def _troubles(
    moment: datetime, sources: list[Heartbeat], workers: list[Worker], pending: int, oldest: datetime | None
) -> Iterator[Trouble]:
    if not workers:
        yield Trouble("worker", "No worker is assessing posts, so new pleas cannot appear.")
    elif oldest and moment - oldest > BEHIND:
        minutes = (moment - oldest) // timedelta(minutes=1)
        text = f"{pending:,} posts wait to be assessed, some for {minutes} min. Likely pleas go first."
        yield Trouble("backlog", text)
    for source in sources:
        if (reason := source.trouble(moment)) is not None:
            yield Trouble("source", f"No posts are coming from {source.name}. {reason}", source.name)


def repeat(
    chore: Callable[[], object], seconds: float, stop: threading.Event, pulse: Pulse | None = None
) -> None:
    """Outlives any failure, and logs each new one. A chore that returns true has more to do at once."""
    said = None
    while True:
        try:
            more, said = chore(), None
        except Exception as error:
            more = False
            if isinstance(error, StorageError):
                metrics.DATABASE_ERRORS.inc()
            if said != (said := str(error) if isinstance(error, StorageError) else describe(error)):
                log.warning("The console cannot keep up to date: %s", said)
        if pulse:
            pulse.beat()
        if stop.wait(seconds / 10 if more else seconds):
            return
