"""How a source hands over its posts."""

from collections.abc import Sequence
from typing import Protocol

from .errors import TocsinError
from .post import Message


class Stopped(TocsinError):
    """The service was told to stop before the messages were durable. They were not accepted."""


class Inbox(Protocol):
    """The Kafka topic, or step 1 of the embedded runner. Any thread may call it."""

    def put(self, messages: Sequence[Message]) -> None:
        """Return only once all of `messages` are durable; a source moves its position after that.

        Blocks while the broker or database is behind or away: this is the back-pressure. Raises
        `Stopped` if the service stops first. To put a message again is harmless.
        """
