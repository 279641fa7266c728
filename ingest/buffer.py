"""Between a thread that reads and one that works: batches are large under load, and prompt without it."""

import threading
from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

from ..core.handover import Stopped

T = TypeVar("T")

_MAX_CHARACTERS = 4_000_000


class Buffer(Generic[T]):
    """Any thread may add, and one takes. It holds one batch, and then those that add must wait."""

    def __init__(self, size: int, linger: float = 0.02) -> None:
        self._size, self._linger = size, linger
        self._items: deque[T] = deque()
        self._characters = 0
        self._filled, self._begun, self._taken = threading.Event(), threading.Event(), threading.Event()
        self._closed = self._abandoned = False

    def add(self, item: T, characters: int = 0) -> None:
        """Raises `Stopped` once the taker has given up."""
        self._items.append(item)
        self._characters += characters
        if not self._begun.is_set():
            self._begun.set()
        if len(self._items) >= self._size or self._characters > _MAX_CHARACTERS:
            self._taken.clear()
            self._filled.set()
            while self._items and not self._abandoned and not self._taken.wait(0.5):
                pass
            self._characters = 0
        if self._abandoned:
            raise Stopped("Stopped.")

    def close(self) -> None:
        """Nothing more will be added."""
        self._closed = True
        self._begun.set()
        self._filled.set()

    def abandon(self) -> None:
        """Nothing more will be taken."""
        self._abandoned = True
        self._taken.set()

    def batches(self) -> Iterator[list[T]]:
        """Until it is closed and empty. While nothing comes, there is an empty batch now and then."""
        while True:
            if self._begun.wait(0.25):
                self._filled.wait(self._linger)
            self._begun.clear()
            self._filled.clear()
            last = self._closed
            batch = [self._items.popleft() for _ in range(len(self._items))]
            self._taken.set()
            yield batch
            if last:
                return
