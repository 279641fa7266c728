"""When a batch fails: is it the fault of one post, or is everything failing?"""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..core.errors import TocsinError

T = TypeVar("T")
R = TypeVar("R")

# More different texts than this, failing alone within the window, are no longer odd posts.
TOLERATED, WINDOW_SECONDS = 20, 600


def isolate(
    items: Sequence[T], work: Callable[[Sequence[T]], list[R]], blame: Callable[[T, Exception], list[R]]
) -> list[R]:
    """`work(items)`; if that fails, each half, and so on down to the single items that go to `blame`.

    A `TocsinError` is never the fault of an item, and passes through.
    """
    try:
        return work(items)
    except TocsinError:
        raise
    except Exception as error:
        if len(items) == 1:
            return blame(items[0], error)
    middle = len(items) // 2
    return isolate(items[:middle], work, blame) + isolate(items[middle:], work, blame)


class Tolerance:
    """Counts the texts that have failed of late. One text counts once, however often it is passed on."""

    def __init__(self) -> None:
        self._failed: dict[int, float] = {}

    def exceeded_by(self, text: str) -> bool:
        moment = time.monotonic()
        recent = {digest: at for digest, at in self._failed.items() if moment - at < WINDOW_SECONDS}
        self._failed = recent | {hash(text): moment}
        return len(self._failed) > TOLERATED
