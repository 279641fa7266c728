"""The daily cap on posts read, which X charges for."""

import sys
import threading
import time

from ...core import metrics
from ...core.post import now
from ..outlet import Outlet
from .payloads import SOURCE

_COUNT_EVERY_SECONDS = 1


class CapReached(Exception):
    pass


class Budget:
    """The count is kept in the database, so neither a restart nor a second process gets a fresh one."""

    def __init__(self, cap: int, outlet: Outlet) -> None:
        self._cap, self._outlet = cap, outlet
        self._lock = threading.Lock()
        self._counted = self._uncounted = 0
        self._counted_at = 0.0
        metrics.X_DAILY_CAP.set(cap)
        self.settle()

    def left(self) -> int:
        return max(self._cap - self._counted - self._uncounted, 0) if self._cap else sys.maxsize

    def spend(self, posts: int) -> None:
        with self._lock:
            self._uncounted += posts
        if not self.left() or time.monotonic() - self._counted_at > _COUNT_EVERY_SECONDS:
            self.settle()

    def settle(self) -> None:
        with self._lock:
            self._counted = self._outlet.state.count_reads(SOURCE, now().date(), self._uncounted)
            self._uncounted, self._counted_at = 0, time.monotonic()
        metrics.X_READ_TODAY.set(self._counted)

    def await_room(self) -> None:
        self.settle()
        while not self.left():
            self._outlet.trouble(
                "paused",
                f"The daily cap of {self._cap:,} posts is reached, so X is not read until midnight UTC. "
                "Raise sources.x.daily_cap to go on.",
            )
            self._outlet.pause(30)
            self.settle()
