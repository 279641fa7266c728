"""What a source keeps across restarts, and what the console shows of it."""

from collections.abc import Collection
from datetime import date, datetime, timedelta
from typing import Literal, Protocol

from msgspec import Struct

Status = Literal["starting", "live", "retrying", "paused", "failed", "stopped", "done"]

BEAT_SECONDS = 5
# X, the most silent of the live sources, sends a keep-alive every 20 seconds.
SILENCE = timedelta(seconds=90)


class Heartbeat(Struct, frozen=True, kw_only=True):
    """How a source is doing. Its process writes this every `BEAT_SECONDS`."""

    name: str
    live: bool
    """It is meant to go on for ever, as a stream is and a file is not."""
    status: Status
    detail: str = ""
    """Why it is retrying, paused or failed, in words for an operator. Never a secret."""
    posts: int = 0
    """Handed over since it started."""
    heard_at: datetime | None = None
    """Its last sign of life: a post or a keep-alive."""
    beat_at: datetime

    def trouble(self, now: datetime) -> str | None:
        """Why posts may be missing from the feed, or None if the source is well or has finished its work."""
        if self.status == "done":
            return None
        if self.status == "stopped":
            return "It was stopped."
        if self.status in ("retrying", "paused", "failed"):
            return self.detail
        if now - self.beat_at > SILENCE:
            return "Its process has stopped reporting."
        if self.live and self.heard_at and now - self.heard_at > SILENCE:
            return "It has gone silent."
        return None


class SourceState(Protocol):
    """Any thread may call it. Calls block while the database is away, and raise `Stopped` at shutdown."""

    def position(self, key: str) -> str | None: ...

    def keep_position(self, key: str, position: str | None) -> None:
        """Call only once all that comes before `position` is durable. None forgets it."""

    def beat(self, heartbeat: Heartbeat) -> None: ...

    def keywords(self) -> list[str] | None:
        """The watched keywords as an admin last set them; None leaves the choice to the settings."""

    def count_reads(self, source: str, day: date, more: int = 0) -> int:
        """Add to the day's count of paid-for posts, which all processes share, and give the new count."""

    def remember(self, source: str, ids: Collection[str]) -> None:
        """Note that these posts were taken, so that their deletions can be honoured."""

    def taken(self, source: str, ids: Collection[str]) -> set[str]:
        """Those of `ids` that were remembered."""

    def taken_after(self, source: str, after: str, limit: int) -> list[str]:
        """A page of the remembered ids, in text order."""

    def forget_taken(self, source: str, ids: Collection[str]) -> None: ...

    def expire(self, days: float) -> None:
        """Forget the ids taken more than `days` ago, and files that were read long ago. 0 keeps every id."""
