"""The Kafka topic as an inbox."""

import itertools
import random
import threading
from collections.abc import Sequence
from functools import cached_property

from kafka import KafkaProducer, errors

from ..core import metrics, record
from ..core.post import Message
from ..core.settings import Settings
from .broker import WAIT_MS, client_options, patiently, prepare_topic


class KafkaInbox:
    """Connects on first use. Records go to the partitions in turn, for no order between them matters."""

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        self._settings, self._stop = settings, stop
        self._options = client_options(settings)
        self._producer: KafkaProducer | None = None
        self._connecting = threading.Lock()
        self._turns = itertools.count(random.randrange(1 << 16))

    @cached_property
    def destination(self) -> str:
        """Changes with the cluster or the topic. It waits for the broker."""
        return patiently(self._settings, lambda: prepare_topic(self._settings), self._stop)

    def put(self, messages: Sequence[Message]) -> None:
        unsent = list(record.pack(messages))

        def attempt() -> None:
            try:
                self._send(unsent)
            except errors.KafkaError:
                metrics.PUBLISH_ERRORS.inc()
                self.close()
                raise

        if unsent:
            patiently(self._settings, attempt, self._stop)

    def close(self) -> None:
        with self._connecting:
            producer, self._producer = self._producer, None
        if producer:
            producer.close(timeout=0)

    def _send(self, unsent: list[bytes]) -> None:
        """Takes each record off the list once every replica in step has it."""
        producer, topic = self._connected(), self._settings.broker.topic
        partitions = sorted(producer.partitions_for(topic))
        sends = [
            producer.send(topic, packed, partition=partitions[next(self._turns) % len(partitions)])
            for packed in unsent
        ]
        while sends:
            sends.pop().get(timeout=WAIT_MS / 1000)
            unsent.pop()

    def _connected(self) -> KafkaProducer:
        with self._connecting:
            if self._producer is None:
                prepare_topic(self._settings)
                self._producer = KafkaProducer(
                    **self._options,
                    acks="all",
                    enable_idempotence=False,  # the workers store a post once, however often it comes
                    allow_auto_create_topics=False,
                    max_block_ms=WAIT_MS,
                    metrics_enabled=False,
                )
            return self._producer
