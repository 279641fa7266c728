"""The steps' transactions: tried until the database takes them, and counted once it has."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TypeVar

from sqlalchemy import Connection

from ..core import metrics, record
from ..core.assessment import Assessment
from ..core.errors import StorageError
from ..core.post import Message, now
from ..core.record import Unreadable
from ..core.service import describe
from ..core.settings import Settings
from ..storage import arrivals, dead_letters, queue
from ..storage.database import Database
from ..storage.posts import Added, Verdict, hold
from ..storage.queue import Leased
from ..triage.reader import Reader
from .blame import Tolerance, isolate
from .examiner import UNASSESSED

log = logging.getLogger(__name__)
T = TypeVar("T")

Screened = tuple[Message, Verdict]
Assessed = tuple[Leased, Assessment]


class Filing:
    """A post that alone makes its transaction fail goes to dead letters, and the rest go on."""

    def __init__(self, database: Database, settings: Settings, stop: threading.Event) -> None:
        self.database, self.stop = database, stop
        self.triage = Reader(settings.desk)
        self._lease_seconds = settings.worker.lease_seconds
        self._tolerance = Tolerance()

    def commit(self, work: Callable[[Connection], T]) -> T:
        return self.database.persist(work, self.stop)

    def fetch(self, query: Callable[[Connection], T]) -> T:
        return self.database.fetch(query, self.stop)

    def store(self, screened: Sequence[Screened], unreadable: Sequence[Unreadable]) -> None:
        letters = list(unreadable)

        def work(some: Sequence[Screened]) -> list[Added]:
            return self.commit(lambda connection: arrivals.store(connection, self.triage, some))

        def blame(one: Screened, error: Exception) -> list[Added]:
            payload = record.encode(one[0])
            self._tolerate(payload.decode(errors="replace"), error)
            letters.append(Unreadable(payload, f"It cannot be stored: {describe(error)}.", "step 1"))
            return []

        added = isolate(screened, work, blame) if screened else []
        if letters:
            _count_letters(self.commit(lambda connection: dead_letters.put_aside(connection, letters)))
        metrics.POSTS_STORED.inc(len(added))
        _count("screen", [(at, said) for _, at, said in added if isinstance(said, Assessment)])

    @contextmanager
    def lease(self, size: int) -> Iterator[list[Leased]]:
        leased = self.commit(lambda connection: queue.lease(connection, size, self._lease_seconds))
        try:
            yield leased
        except Exception:
            with suppress(StorageError), self.database.write() as connection:
                queue.give_back(connection, leased)
            raise

    def finish(self, assessed: Sequence[Assessed], feature_space: str) -> None:
        def work(some: Sequence[Assessed], reason: str = "") -> list[Assessed]:
            def transaction(connection: Connection) -> tuple[list[Assessed], int]:
                if reason or any(said is UNASSESSED for _, said in some):
                    hold(connection)
                done = queue.finish(connection, None if reason else self.triage, some, feature_space)
                failed = [post.pk for post, said in done if reason or said is UNASSESSED]
                return done, dead_letters.put_posts_aside(
                    connection, failed, reason or "The model fails on it."
                )

            done, letters = self.commit(transaction)
            _count_letters(letters)
            return done

        def blame(one: Assessed, error: Exception) -> list[Assessed]:
            self._tolerate(one[0].text, error)
            return work([one], f"It cannot be grouped: {describe(error)}.")

        done = isolate(assessed, work, blame)
        _count("model", [(post.received_at, said) for post, said in done if not post.assessed_at])

    def _tolerate(self, text: str, error: Exception) -> None:
        if self._tolerance.exceeded_by(text):
            raise StorageError(f"Post after post cannot be stored: {describe(error)}.")


def _count(step: str, assessed: Sequence[tuple[datetime, Assessment]]) -> None:
    for level, count in Counter(said.level for _, said in assessed).items():
        metrics.POSTS_ASSESSED.labels(step, level).inc(count)
    # To time every post of a flood would cost a tenth of the worker, so at most 50 of a batch stand for it.
    moment = now()
    for received_at, _ in assessed[:: len(assessed) // 50 + 1]:
        metrics.LATENCY.observe((moment - received_at).total_seconds())


def _count_letters(count: int) -> None:
    if count:
        metrics.DEAD_LETTERS.inc(count)
        log.warning("%d put aside. See `tocsin dead-letters list`.", count)
