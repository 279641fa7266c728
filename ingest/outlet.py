"""A source's way out: it batches messages, waits until they are durable, and only then moves the position."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from ..core import metrics
from ..core.errors import TocsinError
from ..core.handover import Inbox, Stopped
from ..core.post import Message, now
from ..core.service import describe
from ..core.source_state import Heartbeat, SourceState, Status
from .buffer import Buffer

log = logging.getLogger(__name__)

BATCH = 2000
_REPORTS_IN_FULL = 100
_AFTER_A_FAILED_CHORE = 30
_HELD_UP_SECONDS = 30


class Position(NamedTuple):
    """Where to go on from, once all that was given before it is durable. None forgets the position."""

    key: str
    value: str | None


class IfTaken(NamedTuple):
    """An edit or deletion that matters only if its post was taken."""

    source: str
    id: str
    message: Message


class Taken(NamedTuple):
    """A post whose id is remembered, because its source will tell of every deletion, ours or not."""

    source: str
    id: str
    message: Message


Item = Message | Position | IfTaken | Taken


def explain(error: Exception) -> str:
    """Only our own errors' messages are known to hold no post and no secret."""
    return str(error) if isinstance(error, TocsinError) else f"A fault in Tocsin: {describe(error)}."


class Outlet:
    """A source may call it from any thread. `deliver`, `healthy` and `heartbeat` are for whoever runs it."""

    def __init__(self, name: str, inbox: Inbox, state: SourceState, stop: threading.Event) -> None:
        self.name, self.state, self.stop, self._inbox = name, state, stop, inbox
        self.status: Status = "starting"
        self.detail = self.about = self._said = ""
        """What is wrong, and what the source is doing when nothing is."""
        self.posts = self.rejected = self.flawed = 0
        self.done: float | None = None
        """How much of a file has been read, from 0 to 1, where that is known."""
        self._ended = False
        self._putting_since = 0.0
        self.heard_at: float | None = None
        self.buffer: Buffer[Item | threading.Event] = Buffer(BATCH)

    @property
    def destination(self) -> str:
        """Which topic the posts go to, or nothing if they go to the database that holds the positions."""
        return str(getattr(self._inbox, "destination", ""))

    def give(self, item: Item, characters: int = 1000) -> None:
        """Blocks while the inbox is behind. Raises `Stopped` at shutdown."""
        self.buffer.add(item, characters)

    def flush(self) -> None:
        """Wait until all that was given is durable."""
        reached = threading.Event()
        self.buffer.add(reached)
        while not reached.wait(0.1):
            self.pause(0)

    def pause(self, seconds: float) -> None:
        """Sleep. Raises `Stopped` at shutdown."""
        if self.stop.wait(seconds) or self._ended:
            raise Stopped("Stopped.")

    def heard(self) -> None:
        """The source gave a sign of life."""
        self.heard_at = time.time()
        if self.status != "live" and not self._ended:
            if self.status != "starting":
                log.info("%s: back.", self.name)
            self.status, self.detail, self._said = "live", "", ""

    def trouble(self, status: Status | None, detail: str) -> None:
        """None is for a failure beside the source's main work, which goes on."""
        if status != "paused":
            metrics.SOURCE_ERRORS.labels(self.name).inc()
        if detail != self._said:
            self._said = detail
            log.warning("%s: %s", self.name, detail)
        if status and not self._ended:
            self.status, self.detail = status, detail

    def repeat(self, seconds: float, chore: Callable[[], None]) -> None:
        """Do `chore` again and again in a thread of its own, for as long as the source runs."""

        def run() -> None:
            with suppress(Stopped):
                while True:
                    try:
                        chore()
                    except Stopped:
                        return
                    except Exception as error:
                        self.trouble(None, explain(error))
                        self.pause(_AFTER_A_FAILED_CHORE)
                    self.pause(seconds)

        threading.Thread(target=run, daemon=True).start()

    def reject(self, reason: str) -> None:
        """A row or frame is left out."""
        self.rejected += 1
        metrics.SOURCE_REJECTED.labels(self.name).inc()
        self._report(self.rejected, reason)

    def flaw(self, reason: str) -> None:
        """A post is taken, but without some part of it."""
        self.flawed += 1
        self._report(self.flawed, reason, 10)

    def _report(self, count: int, reason: str, in_full: int = _REPORTS_IN_FULL) -> None:
        if count <= in_full:
            log.warning("%s: %s", self.name, reason)
        elif count % 1000 == 0 or count == in_full + 1:
            log.warning("%s: %s (%d such so far; only some are shown.)", self.name, reason, count)

    def healthy(self) -> bool:
        """False once it has failed or is stuck. To be waiting for a service that is away is neither."""
        beat = self.heartbeat(live=True)
        return beat.status != "failed" and (beat.status != "live" or not beat.trouble(now()))

    def heartbeat(self, live: bool) -> Heartbeat:
        heard_at = datetime.fromtimestamp(self.heard_at, UTC) if self.heard_at else None
        held_up = self.status == "live" and 0 < self._putting_since < time.monotonic() - _HELD_UP_SECONDS
        return Heartbeat(
            name=self.name,
            live=live,
            status="paused" if held_up else self.status,
            detail="It is waiting for Kafka or the database." if held_up else self.detail or self.about,
            posts=self.posts,
            heard_at=heard_at,
            beat_at=now(),
        )

    def put(self, messages: list[Message]) -> None:
        """Hand over at once, from any thread, and return when the messages are durable."""
        self._putting_since = self._putting_since or time.monotonic()
        self._inbox.put(messages)
        self._putting_since = 0
        self.posts += len(messages)
        metrics.SOURCE_POSTS.labels(self.name).inc(len(messages))

    def deliver(self) -> None:
        """Hand over what the source gives, until it ends or the service stops."""
        try:
            for batch in self.buffer.batches():
                self._deliver(batch)
                self.pause(0)
        finally:
            self._ended = True
            self.buffer.abandon()

    def _deliver(self, batch: list[Item | threading.Event]) -> None:
        messages = [item for item in batch if isinstance(item, Message)]
        others = [item for item in batch if not isinstance(item, Message)]
        if taken := [item for item in others if isinstance(item, Taken)]:
            # Before the posts: a crash between the two must not leave a post whose deletion we would ignore.
            self.state.remember(taken[0].source, {item.id for item in taken})
            messages += [item.message for item in taken]
        if doubtful := [item for item in others if isinstance(item, IfTaken)]:
            ours = self.state.taken(doubtful[0].source, {item.id for item in doubtful})
            messages += [item.message for item in doubtful if item.id in ours]
        if messages:
            self.put(messages)
        for key, value in dict(item for item in others if isinstance(item, Position)).items():
            self.state.keep_position(key, value)
        for item in others:
            if isinstance(item, threading.Event):
                item.set()
