"""What the trainer leaves behind: a record of each run, and the models that it promoted."""

from datetime import datetime
from typing import Literal, Protocol

from msgspec import Struct

Verdict = Literal["promoted", "rejected", "skipped", "failed"]
"""`skipped`: no candidate was judged, as when there are too few labels."""


class Check(Struct, frozen=True, kw_only=True):
    """One line of the gate. Each figure is from 0 to 1, and higher is better."""

    name: str
    rows: int
    serving: float
    candidate: float
    low: float
    """The paired bootstrap's lower bound on `candidate - serving`."""
    floor: float
    """What `low` must be above."""
    passed: bool


class Run(Struct, frozen=True, kw_only=True):
    model: str
    """`urgency` or `dialect`."""
    started_at: datetime
    ended_at: datetime
    verdict: Verdict
    reason: str
    """A sentence or two for a person."""
    counts: dict[str, int] = {}
    """How many rows of each kind it had."""
    checks: tuple[Check, ...] = ()
    """The first is the one that the candidate must win."""
    serving: str | None = None
    """The version of the bundle that it began with."""
    candidate: str | None = None


class Promotion(Struct, frozen=True, kw_only=True):
    """A retrained part of a bundle."""

    id: int
    model: str
    base: str
    """The digest of the part that it was made from. It serves only where that part is installed."""
    digest: str
    version: str
    """Of the whole bundle, when this went live."""
    at: datetime
    undone_at: datetime | None = None


class Published(Protocol):
    """Where the promotions are. Both methods block, and may raise `StorageError`."""

    def promotions(self) -> list[Promotion]:
        """Newest first, with those that were rolled back."""

    def archive(self, promotion: Promotion) -> bytes:
        """The files in which it differs from its base, unverified; empty if they are no longer kept."""
