"""A second look at the topic: how far the workers have got, and any record that Faust passed over.

Around a rebalance Faust can drop a fetched record, and it then commits across the gap as if the topic were
compacted. So before a record is acknowledged, every earlier one of its partition is accounted for here.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from kafka import KafkaConsumer, TopicPartition, errors

from ..core.settings import Settings
from .broker import WAIT_MS, connect, patiently

log = logging.getLogger(__name__)
T = TypeVar("T")


class Ledger:
    """It joins no group and commits nothing. Any thread may call it; each call waits for the broker."""

    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        self._settings, self._stop = settings, stop
        self._topic = settings.broker.topic
        self._consumer: KafkaConsumer | None = None
        self._turn = threading.Lock()
        self.stored: dict[int, int] = {}
        """For each partition, an offset below which every record is stored."""

    def missed(self, partition: int, offset: int, known: int | None) -> Iterator[tuple[int, bytes]]:
        """The records before `offset` that neither this worker, which is at `known`, nor its group has."""
        if known is not None and offset <= known:
            return
        place = TopicPartition(self._topic, partition)
        start = max(known or 0, self._ask(lambda consumer: _committed(consumer, place)))
        while start < offset:
            records, start = self._ask(lambda consumer: _read(consumer, place, start))  # noqa: B023
            if records := [record for record in records if record[0] < offset]:
                log.info("Read %d records that were passed over in partition %d.", len(records), partition)
                yield from records

    def ends(self) -> dict[int, int]:
        """Each partition's next offset."""

        def ask(consumer: KafkaConsumer) -> dict[int, int]:
            places = [TopicPartition(self._topic, n) for n in consumer.partitions_for_topic(self._topic)]
            return {place.partition: end for place, end in consumer.end_offsets(places, WAIT_MS).items()}

        return self._ask(ask)

    def lag(self, ends: dict[int, int]) -> int:
        """How many records before `ends` are yet to be stored, by any worker."""

        def behind(consumer: KafkaConsumer, partition: int, end: int) -> int:
            ours = self.stored.get(partition, 0)
            return (
                end - max(ours, _committed(consumer, TopicPartition(self._topic, partition)))
                if ours < end
                else 0
            )

        return self._ask(lambda consumer: sum(max(0, behind(consumer, *end)) for end in ends.items()))

    def close(self) -> None:
        consumer, self._consumer = self._consumer, None
        if consumer:
            consumer.close(autocommit=False, timeout_ms=1000)

    def _ask(self, question: Callable[[KafkaConsumer], T]) -> T:
        def attempt() -> T:
            with self._turn:
                self._consumer = self._consumer or connect(
                    KafkaConsumer,
                    self._settings,
                    group_id=self._settings.broker.group,
                    enable_auto_commit=False,
                    auto_offset_reset="earliest",
                    allow_auto_create_topics=False,
                    metrics_enabled=False,
                )
                try:
                    return question(self._consumer)
                except errors.KafkaError:
                    self.close()
                    raise

        return patiently(self._settings, attempt, self._stop)


def _committed(consumer: KafkaConsumer, place: TopicPartition) -> int:
    committed = consumer.committed(place, timeout_ms=WAIT_MS) or 0
    return int(max(committed, consumer.beginning_offsets([place], WAIT_MS)[place]))


def _read(consumer: KafkaConsumer, place: TopicPartition, start: int) -> tuple[list[tuple[int, bytes]], int]:
    """Some records from `start` on, and the offset after them. A transaction's marker takes an offset too."""
    consumer.assign([place])
    consumer.seek(place, start)
    deadline = time.monotonic() + WAIT_MS / 1000
    while time.monotonic() < deadline:
        records = consumer.poll(timeout_ms=100, max_records=100).get(place, [])
        if (position := consumer.position(place, WAIT_MS) or 0) > start:
            consumer.pause(place)
            return [(record.offset, record.value or b"") for record in records], position
    raise errors.KafkaTimeoutError
