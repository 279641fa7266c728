"""A worker's threads: step 1 under either runner, step 2, and the upkeep."""

import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..core import metrics
from ..core.assessment import Assessor
from ..core.service import Pulse, Service
from ..core.settings import Settings
from ..storage import queue
from ..storage.database import Database
from .embedded import EmbeddedInbox
from .filing import Filing
from .steps import Steps
from .upkeep import Upkeep

if TYPE_CHECKING:
    from .kafka_runner import KafkaRunner

log = logging.getLogger(__name__)

# How soon an idle step 2 notices posts that another process has stored.
POLL_SECONDS = 0.2


class Worker:
    """Runs in the threads of `service` until that stops. With no Kafka, `inbox` is the way in."""

    def __init__(
        self, settings: Settings, database: Database, serving: Callable[[], Assessor], service: Service
    ) -> None:
        self._settings, self._service = settings, service
        self._steps = Steps(Filing(database, settings, service.stop), serving)
        self._pulse = Pulse(settings.worker.stuck_seconds)
        self._runner: KafkaRunner | None = None
        self._idle = False
        self.inbox = EmbeddedInbox(self._steps, service.fail)

    def start(self) -> None:
        service = self._service
        if self._settings.kafka:
            from .kafka_runner import KafkaRunner

            self._runner = KafkaRunner(self._settings, self._steps, service)
            self._runner.start()
        else:
            service.check("step 1", lambda: self.inbox.busy_seconds() < self._settings.worker.stuck_seconds)
        service.check("step 2", self._pulse)
        service.start("step 2", self._assess)
        upkeep = Upkeep(self._settings, self._steps, service)
        service.start("heartbeat", lambda: upkeep.beat(lambda: self._runner.lag if self._runner else 0))
        service.start("upkeep", lambda: upkeep.tidy(lambda: self._idle))
        metrics.SERVICE_UP.labels("worker").set(1)

    def catch_up(self) -> None:
        """Return once everything accepted so far is assessed, or the service stops."""
        stop = self._service.stop
        if self._runner:
            ends = self._runner.ends()
            while self._runner.ledger.lag(ends) and not stop.wait(POLL_SECONDS):
                pass
        said = time.monotonic()
        while not stop.is_set() and (left := self._steps.filing.fetch(queue.backlog).count):
            if time.monotonic() - said > 10:
                said = time.monotonic()
                log.info("%d posts are still to be assessed.", left)
            stop.wait(POLL_SECONDS)

    def _assess(self) -> None:
        steps = self._steps
        while not self._service.stop.is_set():
            steps.arrived.clear()
            busy = steps.rank() + steps.assess()
            self._pulse.beat()
            self._idle = not busy and not steps.arrived.wait(POLL_SECONDS)
