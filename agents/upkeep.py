"""What a worker does between posts: its heartbeat and gauges, retention, and the desk's tidying."""

import logging
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta

from ..core import metrics
from ..core.errors import StorageError
from ..core.post import now
from ..core.service import Service
from ..core.settings import Settings
from ..storage import dead_letters, liveness, queue, retention
from ..storage.database import Unavailable
from ..storage.desk import hooks
from .steps import Steps

log = logging.getLogger(__name__)

BEAT_SECONDS = 5
SWEEP_SECONDS = 60


class Upkeep:
    def __init__(self, settings: Settings, steps: Steps, service: Service) -> None:
        self._steps, self._service = steps, service
        self._filing, self._database = steps.filing, steps.filing.database
        self._keep = timedelta(days=settings.worker.retention_days)

    def beat(self, lag: Callable[[], int]) -> None:
        """Until the service stops. A worker that is stuck falls silent, so that the console says so."""
        name, served = f"{socket.gethostname()}:{os.getpid()}", None
        try:
            while not self._service.stop.is_set():
                if served != (version := self._steps.version):
                    served = version
                    metrics.MODEL.clear()
                    metrics.MODEL.labels(version).set(1)
                    log.info("Serving the model %s.", version)
                self._measure()
                if not self._service.failing(("step 1", "step 2", "kafka")):
                    self._filing.commit(
                        lambda connection: liveness.beat(connection, name, self._steps.version, lag())
                    )
                self._service.stop.wait(BEAT_SECONDS)
        finally:
            with suppress(StorageError), self._database.write() as connection:
                liveness.leave(connection, name)

    def tidy(self, idle: Callable[[], bool]) -> None:
        """Until the service stops. While posts are waiting, this takes only a small share of the time."""
        sweep, due, pause = self._sweep(), 0.0, 0.0
        while not self._service.stop.wait(pause):
            more = False
            with suppress(Unavailable):  # the steps report it
                more = hooks.tidy(self._database, seconds=0.05)
                if time.monotonic() >= due and not next(sweep, False):
                    sweep, due = self._sweep(), time.monotonic() + SWEEP_SECONDS
            sweeping = time.monotonic() >= due
            pause = 0.01 if more and idle() else 0.2 if sweeping else 1

    def _sweep(self) -> Iterator[bool]:
        removed = 0
        for count in retention.expire(self._database, self._filing.triage, now() - self._keep):
            removed += count
            yield True
        if removed:
            log.debug("Removed %d posts that were past retention.", removed)
        self._database.checkpoint()

    def _measure(self) -> None:
        count, oldest = self._filing.fetch(queue.backlog)
        metrics.PENDING.set(count)
        metrics.PENDING_AGE.set((now() - oldest).total_seconds() if oldest else 0)
        metrics.DEAD_LETTERS_KEPT.set(self._filing.fetch(dead_letters.count))
