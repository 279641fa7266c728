"""The runner for Kafka: keeps a Faust app reading, and watches from outside that the topic drains."""

import asyncio
import logging
import threading
import time
from collections.abc import Iterator
from math import inf

from faust.types import Message

from ..core import metrics
from ..core.errors import StorageError
from ..core.handover import Stopped
from ..core.service import Pulse, Service, describe
from ..core.settings import Settings
from . import faust_app
from .broker import patiently, prepare_topic
from .ledger import Ledger
from .steps import Steps

log = logging.getLogger(__name__)

WATCH_SECONDS = 3
STALL_SECONDS = 20


class KafkaRunner:
    def __init__(self, settings: Settings, steps: Steps, service: Service) -> None:
        self.ledger = service.closing(Ledger(settings, service.stop))
        self.lag = 0
        self._settings, self._steps, self._service = settings, steps, service
        self._turn, self._failed, self._stalled = threading.Lock(), False, False
        self._in_hand = inf  # when the oldest record of the batch in hand was published
        self._overdue = inf  # when a record that is still waiting was first seen
        self._turning = Pulse(settings.worker.stuck_seconds)
        self._draining = Pulse(settings.worker.stuck_seconds)

    def start(self) -> None:
        metrics.KAFKA_LAG_AGE.set_function(lambda: max(0, time.time() - min(self._in_hand, self._overdue)))
        self._service.check("step 1", lambda: self._in_hand == inf or self._turning())
        self._service.check("kafka", self._draining)
        self._service.start("kafka", self._run)

    def ends(self) -> dict[int, int]:
        """Each partition's next offset. It waits for the topic."""
        self._await_topic()
        return self.ledger.ends()

    def _await_topic(self) -> None:
        patiently(self._settings, lambda: prepare_topic(self._settings), self._service.stop)

    def _run(self) -> None:
        self._await_topic()
        self._service.start("lag", self._watch)
        # Never closed: Faust's tasks do not all end when they are cancelled.
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, name="faust", daemon=True).start()
        while not self._service.stop.is_set():
            asyncio.run_coroutine_threadsafe(self._serve(), loop).result()
            if not self._service.stop.wait(1):
                self._await_topic()

    async def _serve(self) -> None:
        """Until the service stops, or Faust stalls, or it gives up as it does when a commit fails."""
        stop, self._stalled = self._service.stop, False
        app = faust_app.build(self._settings, self._store)
        starting = asyncio.ensure_future(app.start())
        while not (failure := app.crash_reason or (starting.done() and starting.exception())):
            if stop.is_set() and self._in_hand == inf:
                await asyncio.sleep(0.05)  # for the agent to acknowledge its last batch
                return await faust_app.leave(app)
            if self._stalled:
                failure = TimeoutError()
                await faust_app.leave(app)
                break
            await asyncio.sleep(0.1)
        log.warning("The topic is not being read (%s). Joining the group again.", describe(failure))
        await app.crash(failure)
        patience = Pulse(self._settings.worker.stuck_seconds)
        while faust_app.reading(app) and not stop.is_set():
            if not patience():
                raise StorageError("Cannot let go of a broken connection to Kafka. Start the worker again.")
            await asyncio.sleep(0.1)
        return None

    def _store(self, messages: list[Message]) -> bool:
        with self._turn:
            if self._failed:
                return False
            reached = dict(self.ledger.stored)
            self._turning.beat()
            self._in_hand = min(message.timestamp for message in messages)
            try:
                self._steps.store(self._records(messages, reached))
                self.ledger.stored = reached
            except Exception as error:
                # Faust would restart the agent and read on, past the records of this batch.
                self._failed = True
                self._service.fail(error)
            self._in_hand = inf
            return not self._failed

    def _records(self, messages: list[Message], reached: dict[int, int]) -> Iterator[tuple[bytes, str]]:
        for message in messages:
            if self._service.stop.is_set():
                raise Stopped("Stopped in the middle of a batch.")
            self._turning.beat()
            partition, offset = message.partition, message.offset
            for number, value in self.ledger.missed(partition, offset, reached.get(partition)):
                yield value, f"{message.topic}/{partition}/{number}"
            yield message.value or b"", f"{message.topic}/{partition}/{offset}"
            reached[partition] = offset + 1

    def _watch(self) -> None:
        """Note where the topic ends, and time how long the workers take to get there."""
        ends: dict[int, int] = {}
        noted, left, still = time.time(), 0, 0
        # Long enough for a dead worker's partitions to have moved. It counts only looks that Kafka answered.
        patience = (2 * self._settings.broker.session_seconds + STALL_SECONDS) / WATCH_SECONDS
        while not self._service.stop.is_set():
            before, left = left, self.ledger.lag(ends)
            latest = self.ledger.ends()
            if not left:
                ends, noted = latest, time.time()
            if not left or left != before:
                self._draining.beat()
            still = still + 1 if left and left == before and self._in_hand == inf else 0
            if still > patience:
                self._stalled, still = True, 0
            self._overdue = noted if left else inf
            self.lag = self.ledger.lag(latest)
            metrics.KAFKA_LAG.set(self.lag)
            self._service.stop.wait(WATCH_SECONDS)
