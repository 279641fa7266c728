"""Limits on guessing passwords that a stranger cannot turn into a lock-out.

A browser that has signed in as a user before holds a device secret, and has an allowance of its own.
Any other is held to three: for its address, for the name from that address, and for the name from anywhere.
"""

import ipaddress
import time
from collections.abc import Callable
from contextlib import suppress

WINDOW_SECONDS = 15 * 60
PER_DEVICE, PER_NAME_AND_ADDRESS, PER_ADDRESS, PER_NAME = 10, 5, 30, 25

Allowances = dict[tuple[str, ...], int]


def allowances(name: str, address: str, device: str | None) -> Allowances:
    """`device` is a secret that has been found to belong to `name`."""
    if device:
        return {("device", device): PER_DEVICE}
    with suppress(ValueError):
        if (parsed := ipaddress.IPv6Address(address)).ipv4_mapped is None:
            address = str(ipaddress.IPv6Network((parsed, 64), strict=False))  # one subscriber has them all
    return {
        ("both", name, address): PER_NAME_AND_ADDRESS,
        ("address", address): PER_ADDRESS,
        ("name", name): PER_NAME,
    }


class Attempts:
    """For one thread. An attempt is counted before it is judged, so that guesses sent at once all count."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._windows: dict[tuple[str, ...], tuple[float, int]] = {}  # in order of their ends

    def take(self, allowed: Allowances) -> float:
        """Count an attempt and give 0; or, if an allowance is spent, give the seconds to wait."""
        now = self._clock()
        while self._windows and self._windows[oldest := next(iter(self._windows))][0] <= now:
            del self._windows[oldest]
        windows = {key: self._windows.get(key, (now + WINDOW_SECONDS, 0)) for key in allowed}
        if waits := [end - now for key, (end, count) in windows.items() if count >= allowed[key]]:
            return max(waits)
        self._windows.update({key: (end, count + 1) for key, (end, count) in windows.items()})
        return 0

    def refund(self, allowed: Allowances) -> None:
        """The attempt was no wrong guess."""
        for key in allowed.keys() & self._windows.keys():
            end, count = self._windows[key]
            self._windows[key] = (end, count - 1)
