"""The runner for Kafka: a Faust agent that feeds step 1, and acknowledges only what is committed."""

import asyncio
import logging
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import inf
from typing import Any

import faust
from faust.types import EventT, Message

from ..core import metrics
from ..core.service import Pulse, Service, describe
from ..core.settings import Settings
from .broker import addresses, patiently, prepare_topic, tls_context
from .ledger import Ledger
from .steps import Steps

log = logging.getLogger(__name__)

WATCH_SECONDS = 3


class FaustRunner:
    def __init__(self, settings: Settings, steps: Steps, service: Service) -> None:
        self.ledger = Ledger(settings, service.stop)
        self.lag = 0
        self._settings, self._steps, self._service = settings, steps, service
        self._in_hand: float | None = None  # when the oldest record of the batch in hand was published
        self._turning = Pulse(settings.worker.stuck_seconds)
        self._draining = Pulse(settings.worker.stuck_seconds)

    def start(self) -> None:
        self._service.check("step 1", self._turning)
        self._service.check("kafka", self._draining)
        self._service.start("faust", self._run)

    def ends(self) -> dict[int, int]:
        """Each partition's next offset. It waits for the topic."""
        patiently(self._settings, lambda: prepare_topic(self._settings), self._service.stop)
        return self.ledger.ends()

    def _run(self) -> None:
        """Until the service stops. Faust gives up when a commit fails, so it is started again as needed."""
        settings, stop = self._settings, self._service.stop
        try:
            patiently(settings, lambda: prepare_topic(settings), stop)
            self._service.start("lag", self._watch)
            while not stop.is_set():
                with tempfile.TemporaryDirectory(prefix="tocsin-faust-") as folder:
                    asyncio.run(self._serve(folder))
                if not stop.wait(1):
                    patiently(settings, lambda: prepare_topic(settings), stop)
        finally:
            self.ledger.close()

    def _watch(self) -> None:
        """Measure the backlog from outside Faust, so that it shows even if Faust has stalled."""
        ends: dict[int, int] = {}
        since, left = time.time(), 0
        metrics.KAFKA_LAG_AGE.set_function(
            lambda: time.time() - min(self._in_hand or inf, since if left else time.time())
        )
        while not self._service.stop.is_set():
            before, left = left, self.ledger.lag(ends)
            latest = self.ledger.ends()
            if not left:
                ends, since = latest, time.time()
            if not left or left != before:
                self._draining.beat()
            self.lag = self.ledger.lag(latest)
            metrics.KAFKA_LAG.set(self.lag)
            self._service.stop.wait(WATCH_SECONDS)

    async def _serve(self, folder: str) -> None:
        app = self._build(folder)
        starting = asyncio.ensure_future(app.start())
        while not self._service.stop.is_set():
            if failure := app.crash_reason or (starting.done() and starting.exception()):
                log.warning("Lost the connection to Kafka: %s. Joining again.", describe(failure))
                break
            if self._in_hand is None:
                self._turning.beat()
            await asyncio.sleep(0.1)
        with suppress(Exception):
            await asyncio.wait_for(app.stop(), 5)

    def _build(self, folder: str) -> faust.App:
        broker, worker = self._settings.broker, self._settings.worker
        credentials: Any = tls_context(broker)
        if broker.password:
            credentials = faust.SASLCredentials(
                username=broker.username,
                password=broker.password.get_secret_value(),
                mechanism=broker.sasl,
                ssl_context=credentials,
            )
        app = faust.App(
            broker.group,
            broker=[f"kafka://{address}" for address in addresses(self._settings)],
            broker_credentials=credentials,
            broker_commit_interval=1,
            broker_heartbeat_interval=min(1, broker.session_seconds / 3),
            broker_session_timeout=broker.session_seconds,
            broker_rebalance_timeout=broker.session_seconds,
            broker_request_timeout=broker.session_seconds + 10,
            datadir=folder,
            loop=asyncio.get_running_loop(),
            stream_buffer_maxsize=worker.batch_records,
            stream_recovery_delay=0.01,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        topic = app.topic(broker.topic, key_serializer="raw", value_serializer="raw", allow_empty=True)

        @app.agent(topic, name="store")
        async def store(stream: faust.Stream[Any]) -> None:
            events: Sequence[EventT[Any]]
            async for events in stream.noack_take(worker.batch_records, within=worker.batch_seconds):
                if self._service.stop.is_set():
                    continue
                try:
                    await asyncio.to_thread(self._store, [event.message for event in events])
                except Exception as error:
                    # Faust would restart the agent and read on, past the records of this batch.
                    self._service.fail(error)
                else:
                    for event in events:
                        await stream.ack(event)

        return app

    def _store(self, messages: list[Message]) -> None:
        reached = dict(self.ledger.stored)

        def records() -> Iterator[tuple[bytes, str]]:
            for message in messages:
                self._turning.beat()
                partition, offset = message.partition, message.offset
                for number, value in self.ledger.missed(partition, offset, reached.get(partition)):
                    yield value, f"{message.topic}/{partition}/{number}"
                yield message.value or b"", f"{message.topic}/{partition}/{offset}"
                reached[partition] = offset + 1

        self._in_hand = min(message.timestamp for message in messages)
        try:
            self._steps.store(records())
        finally:
            self._in_hand = None
        self.ledger.stored = reached
