"""Where a process hands over its messages."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from ..core import record
from ..core.handover import Inbox
from ..core.post import Message
from ..core.settings import Settings
from ..storage.database import Database, open_database
from ..storage.queue import UNSCREENED
from .filing import Filing
from .steps import CHUNK


class DatabaseInbox:
    """With no Kafka and no model at hand: stores the posts as pending, for a worker to find."""

    def __init__(self, filing: Filing) -> None:
        self._filing = filing

    def put(self, messages: Sequence[Message]) -> None:
        for readable, unreadable in record.chunks(
            ((packed, "inbox") for packed in record.pack(messages)), CHUNK
        ):
            self._filing.store([(message, UNSCREENED) for message in readable], unreadable)


@contextmanager
def open_inbox(
    settings: Settings, stop: threading.Event, database: Database | None = None
) -> Iterator[Inbox]:
    """The Kafka topic if there is one, or else the database. It loads no model."""
    with ExitStack() as stack:
        if settings.kafka:
            from .publisher import KafkaInbox

            yield stack.enter_context(closing(KafkaInbox(settings, stop)))
        else:
            database = database or stack.enter_context(closing(open_database(settings, stop)))
            yield DatabaseInbox(Filing(database, settings, stop))
