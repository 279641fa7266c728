"""Telling of a wait once, however many threads are waiting and however often they try."""

import logging
import time
from math import inf

log = logging.getLogger(__name__)

REMINDER_SECONDS = 60


class Outage:
    def __init__(self, recovery: str) -> None:
        self._recovery = recovery
        self._told_at, self._open = -inf, False

    def goes_on(self, news: str) -> None:
        if time.monotonic() - self._told_at > REMINDER_SECONDS or not self._open:
            self._told_at, self._open = time.monotonic(), True
            log.warning("%s", news)

    def over(self) -> None:
        if self._open:
            self._open = False
            log.info("%s", self._recovery)
