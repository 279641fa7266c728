"""What the console shows and asks for. Posts are named by `pk`, since `id` is the source's own."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from .assessment import Dialect
from .clues import Place
from .errors import TocsinError

T = TypeVar("T")

Status = Literal["open", "claimed", "dispatched", "resolved", "dismissed", "merged"]
ACTIVE: tuple[Status, ...] = ("open", "claimed", "dispatched")
CLOSED: tuple[Status, ...] = ("resolved", "dismissed")
URGENT = (2, 3)
STANDARD = "standard"
"""As a corrected dialect: Standard Arabic."""


class NotFound(TocsinError):
    """There is no such incident, post or event, or it has been removed."""


class Conflict(TocsinError):
    """Someone else holds the incident, or it is no longer in a state that allows the action."""


class Filter(Struct, frozen=True, kw_only=True):
    """An empty field lets everything through. Values of one field are alternatives; fields must all hold."""

    text: str = ""
    levels: tuple[int, ...] = ()
    needs: tuple[str, ...] = ()
    langs: tuple[str, ...] = ()
    dialects: tuple[str, ...] = ()
    """Countries (`LY`) or regions (`maghreb`), matched only where they are sure enough to be shown."""
    sources: tuple[str, ...] = ()
    statuses: tuple[Status, ...] = ()
    """A post has the status of its incident, if it has one."""
    holder: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    """By time of receipt; `until` itself is left out. An incident counts from when it was last raised."""


class PostView(Struct, frozen=True, kw_only=True):
    """`level`, `needs` and `dialect` are an operator's where one has corrected them."""

    pk: int
    source: str
    id: str
    text: str
    author: str | None
    url: str | None
    lang: str
    created_at: datetime | None
    received_at: datetime
    lat: float | None
    lon: float | None
    media: tuple[str, ...]
    direct: bool
    edited: bool
    withdrawn: bool
    level: int | None
    """None until it is assessed."""
    urgency: float | None
    needs: tuple[str, ...]
    dialect: Dialect | None
    votes: dict[str, bool]
    cues: tuple[str, ...]
    model: str | None
    model_level: int | None
    corrected: tuple[str, ...]
    """Which of `level`, `needs` and `dialect` are an operator's."""
    incident: int | None


class Incident(Struct, frozen=True, kw_only=True):
    id: int
    version: int
    """The change cursor at its last change: of two copies, keep the higher."""
    rank: int
    """The queue is in ascending order of `(rank, id)`."""
    status: Status
    level: int
    urgency: float
    needs: tuple[str, ...]
    count: int
    """Its posts, withdrawn ones too."""
    post: PostView
    """The post that speaks for it."""
    phones: tuple[str, ...]
    place: Place | None
    verified: bool
    withdrawn: bool
    holder: str | None
    held_until: datetime | None
    dispatched_to: str | None
    dispatched_at: datetime | None
    follow_up_at: datetime | None
    follow_up_due: bool
    opened_at: datetime
    raised_at: datetime
    """When a plea last put it in the queue."""
    last_post_at: datetime
    author_posted_at: datetime | None
    """When its author last wrote something else, which `Detail.later` shows."""
    merged_into: int | None


class Event(Struct, frozen=True, kw_only=True):
    id: int
    incident: int | None
    at: datetime
    by: str | None
    """None for what Tocsin did itself."""
    action: str
    """An operator's `claim`, `release`, `verify`, `unverify`, `dispatch`, `follow_up`, `resolve`, `dismiss`,
    `reopen`, `note`, `merge`, `split`, `move`, `correct`, `report` or `undo`; or Tocsin's own `expire`,
    `new_plea`, `escalate`, `edit` or `withdraw`."""
    detail: str
    """The note, the team that was sent, what was corrected, and so on."""
    other: int | None
    """The other incident of a merge or split."""
    undone: bool


class Detail(Struct, frozen=True, kw_only=True):
    incident: Incident
    posts: list[PostView]
    """At most 200: each distinct wording first, then copies, oldest first."""
    later: list[PostView]
    """What its author has written since, flagged or not, newest first."""
    history: list[Event]
    """Oldest first, with that of incidents merged into it."""


class Page(Struct, Generic[T], frozen=True, kw_only=True):
    items: list[T]
    next: str | None
    """Pass it as `after` for the next page; None at the end."""
    unindexed: int = 0
    """Newly assessed posts that this search could not see yet. Incidents are searchable at once."""


class Changes(Struct, frozen=True, kw_only=True):
    cursor: int
    changed: list[Incident]
    """Changed, and matching the filter."""
    gone: list[int]
    """Changed or removed, and not matching it."""
    reset: bool = False
    """The cursor is too old, or of another database: load the list again, and go on from `cursor`."""


class Report(Struct, frozen=True, kw_only=True):
    """A call or message that an operator took down."""

    text: str
    source: Literal["phone", "radio"] = "phone"
    caller: str | None = None
    """A name, number or call sign."""
    level: int | None = None
    """Unset, it is at least 2 whatever the model says."""
    needs: tuple[str, ...] = ()
    place: str | None = None
    lat: float | None = None
    lon: float | None = None
    token: str | None = None
    """Made by the form, so that sending it twice files one report."""


class Pin(Struct, frozen=True, kw_only=True):
    incident: int
    level: int
    status: Status
    place: Place


class Bucket(Struct, frozen=True, kw_only=True):
    start: datetime
    levels: tuple[int, ...]
    """Posts of level 0 to 3."""
    needs: dict[str, int]


class Chart(Struct, frozen=True, kw_only=True):
    buckets: list[Bucket]
    filtered: bool = False
    """If so, it counts stored posts as corrected; if not, every post as the model first assessed it."""
    cut_at: datetime | None = None
    """Set if too many match to count them all. Only the newest are counted, back to this time."""


class Tally(Struct, frozen=True, kw_only=True):
    level: int
    status: Status
    count: int


class Figures(Struct, frozen=True, kw_only=True):
    active: list[Tally]
    """Every level from 1 to 3 by every active status, zeros too."""
    recent: int
    """Urgent incidents raised in the last ten minutes."""
    unclaimed_seconds: dict[int, float]
    """The longest wait for a claim, for levels 2 and 3; 0 if none waits."""
    follow_ups_due: int


class Choices(Struct, frozen=True, kw_only=True):
    """What the filter menus offer."""

    langs: list[str]
    sources: list[str]
    dialects: list[str]


class Shift(Struct, frozen=True, kw_only=True):
    """The hand-over. Each list holds its 50 most urgent; `figures` has the whole counts."""

    since: datetime
    posts: int
    raised: int
    """Urgent incidents raised since then."""
    actions: dict[str, dict[str, int]]
    """By operator, then by action."""
    figures: Figures
    unclaimed: list[Incident]
    claimed: list[Incident]
    dispatched: list[Incident]
    notes: list[Event]


class Label(Struct, frozen=True, kw_only=True):
    """An operator's correction, as the trainer reads it. A field that was not corrected is None."""

    post_pk: int
    incident: int | None
    """Split by this, so that copies of one plea never stand on both sides."""
    text: str
    lang: str
    level: int | None
    needs: tuple[str, ...] | None
    dialect: str | None
    """A country, or `standard`."""
    by: str
    at: datetime
