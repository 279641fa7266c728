"""Riding out a live service's troubles, at the pace that X's docs ask for. It suits the others too."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Literal, TypeVar

from ..core.errors import TocsinError
from ..core.post import now
from .outlet import Outlet
from .times import instant

T = TypeVar("T")
Kind = Literal["network", "closed", "http", "limit"]

_STEADY_SECONDS = 60
_LONGEST_WAIT = 900


class Interrupted(TocsinError):
    """Waiting may cure it. The message is for an operator."""

    def __init__(self, kind: Kind, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.kind, self.seconds = kind, seconds


def refused(service: str, status: int, headers: Mapping[str, str]) -> Interrupted:
    if status != 429:
        return Interrupted("http", f"{service} answers with HTTP {status}.")
    seconds = 0.0
    with suppress(KeyError, ValueError):
        seconds = int(headers["retry-after"])
    with suppress(KeyError, ValueError):
        # X sends this with every 429, also one for a second connection, which need not wait so long.
        if headers.get("x-rate-limit-remaining", "0") == "0":
            seconds = int(headers["x-rate-limit-reset"]) - time.time()
    if reset := instant(headers.get("x-ratelimit-reset")):
        seconds = (reset - now()) / timedelta(seconds=1)
    return Interrupted("limit", f"{service} asks us to slow down (HTTP 429).", seconds)


def _wait(interruption: Interrupted, failures: int) -> float:
    doubled = 2.0 ** min(failures, 10)
    usual = {
        "network": min(0.25 * (failures + 1), 16),
        # At once the first time. After that, slowly enough to stay within X's 50 connections in 15 minutes.
        "closed": min(2.5 * doubled, 30) if failures else 0,
        "http": min(5 * doubled, 320),
        "limit": 60 * doubled,
    }[interruption.kind]
    return min(max(usual, interruption.seconds), _LONGEST_WAIT)


def keep_trying(outlet: Outlet, attempt: Callable[[], T], quietly: bool = False) -> T:
    """Call `attempt` until it is not `Interrupted`. `quietly` leaves the source's status alone."""
    failures: dict[Kind, int] = {}
    while True:
        outlet.pause(0)
        began = time.monotonic()
        try:
            return attempt()
        except Interrupted as interruption:
            if time.monotonic() - began > _STEADY_SECONDS:
                failures.clear()
            count = failures.get(interruption.kind, 0)
            failures[interruption.kind] = count + 1
            outlet.trouble(None if quietly else "retrying", f"{interruption} Trying again.")
            outlet.pause(_wait(interruption, count))
