"""The Kafka topic as an inbox."""

import itertools
import random
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from kafka import KafkaProducer, errors

from ..core import metrics, record
from ..core.post import Message
from ..core.settings import Settings
from .broker import WAIT_MS, client_options, connect, patiently, prepare_topic


class KafkaInbox:
    """Connects on first use. Records go to the partitions in turn, for no order between them matters."""

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        client_options(settings)  # a wrong setting is told now, and not at the first post
        self._settings, self._stop = settings, stop
        self._producer: KafkaProducer | None = None
        self._connecting = threading.Lock()
        self._turns = itertools.count(random.randrange(1 << 16))

    @cached_property
    def destination(self) -> str:
        """Changes with the cluster or the topic. It waits for the broker."""
        return patiently(self._settings, lambda: prepare_topic(self._settings), self._stop)

    def put(self, messages: Sequence[Message]) -> None:
        sends: dict[bytes, Any] = dict.fromkeys(record.pack(messages))
        if sends:
            patiently(self._settings, lambda: self._deliver(sends), self._stop)

    def close(self) -> None:
        if self._producer:
            # Whatever is unsent was never accepted. `close` alone raises over it, and leaves its threads.
            self._producer._sender.force_close()
            with suppress(errors.KafkaError):
                self._producer.close(timeout=1)

    def _deliver(self, sends: dict[bytes, Any]) -> None:
        """Send each record that is not on its way, and wait until every replica in step has them all."""
        try:
            if self._producer is None or any(send and send.failed() for send in sends.values()):
                prepare_topic(self._settings)
            producer, topic = self._connected(), self._settings.broker.topic
            partitions = sorted(producer.partitions_for(topic))
            for packed, send in sends.items():
                if send is None or send.failed():
                    partition = partitions[next(self._turns) % len(partitions)]
                    sends[packed] = producer.send(topic, packed, partition=partition)
            for send in sends.values():
                send.get(timeout=WAIT_MS / 1000)
        except errors.KafkaError:
            metrics.PUBLISH_ERRORS.inc()
            raise

    def _connected(self) -> KafkaProducer:
        with self._connecting:
            self._producer = self._producer or connect(
                KafkaProducer,
                self._settings,
                acks="all",
                enable_idempotence=False,  # the workers store a post once, however often it comes
                allow_auto_create_topics=False,
                max_block_ms=WAIT_MS,
                metadata_max_age_ms=WAIT_MS,
                metrics_enabled=False,
            )
            return self._producer
