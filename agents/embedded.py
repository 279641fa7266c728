"""The runner with no Kafka: sources hand their posts straight to step 1."""

import threading
import time
from collections.abc import Callable, Sequence

from ..core import record
from ..core.post import Message
from .steps import Steps


class EmbeddedInbox:
    """The messages take the form of records here too, so both runners accept and refuse the very same."""

    def __init__(self, steps: Steps, fail: Callable[[Exception], None] = lambda _: None) -> None:
        """`fail` hears of a broken model or database, which is the worker's failure and not the caller's."""
        self._steps, self._fail = steps, fail
        self._turn = threading.Lock()
        self._began: float | None = None

    def put(self, messages: Sequence[Message]) -> None:
        with self._turn:
            self._began = time.monotonic()
            try:
                self._steps.store((packed, "inbox") for packed in record.pack(messages))
            except Exception as error:
                self._fail(error)
                raise
            finally:
                self._began = None

    def busy_seconds(self) -> float:
        began = self._began
        return time.monotonic() - began if began else 0
