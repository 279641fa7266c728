"""Incidents and posts, and sums over them."""

from typing import Annotated

from fastapi import Query
from fastapi.responses import PlainTextResponse
from msgspec import Struct

from ...core.clues import Place
from ...core.dialects import REGION_OF, REGIONS
from ...core.incident import Chart, Choices, Detail, Incident, Page, Pin, PostView, Shift
from ...storage.desk import browse, feed, summary
from ...storage.one_post import view_of
from ...triage.plain import incident_text
from ..access.callers import VIEWER
from ..context import Here
from .routes import Routes
from .values import After, Filtered, Limit, Moment, Order, PathKey, Zone

router = Routes("reading", VIEWER)

MAX_TOWNS = 1500


class Incidents(Struct, frozen=True):
    items: list[Incident]
    next: str | None
    cursor: int
    """Give it to `/api/live` to hear of every change since this list."""


class Region(Struct, frozen=True):
    bounds: tuple[float, float, float, float] | None
    """West, south, east and north."""
    towns: list[Place]
    tiles: str | None
    tiles_credit: str


@router.json("GET", "/incidents")
def incidents(
    context: Here, wanted: Filtered, order: Order = "urgent", after: After = None, limit: Limit = 50
) -> Incidents:
    """The console's queue is `level=2&level=3&status=open&status=claimed`."""
    cursor = feed.cursor(context.desk)
    page = feed.incidents(context.desk, wanted, order=order, after=after, limit=limit)
    return Incidents(page.items, page.next, cursor)


@router.json("GET", "/incidents/{id}")
def incident(context: Here, id: PathKey) -> Detail:
    """With its posts, what its author wrote later, and its history."""
    return feed.detail(context.desk, id)


@router.get("/incidents/{id}/text", response_class=PlainTextResponse)
def plain_text(context: Here, id: PathKey, zone: Zone) -> str:
    """To read over the radio or paste into a chat."""
    return incident_text(feed.detail(context.desk, id).incident, zone)


@router.json("GET", "/posts")
def posts(context: Here, wanted: Filtered, after: After = None, limit: Limit = 50) -> Page[PostView]:
    """Every post, flagged or not, newest first. A page may be short and still have a `next`."""
    return browse.posts(context.desk, wanted, after=after, limit=limit)


@router.json("GET", "/posts/{pk}")
def post(context: Here, pk: PathKey) -> PostView:
    with context.database.read() as connection:
        return view_of(connection, pk)


@router.json("GET", "/review")
def review(context: Here, wanted: Filtered, limit: Limit = 50) -> list[PostView]:
    """The uncorrected posts that the model is least sure of."""
    return browse.review(context.desk, wanted, limit)


@router.json("GET", "/choices")
def choices(context: Here) -> Choices:
    """The languages, sources and dialects that there are to filter by."""
    return browse.choices(context.desk)


@router.json("GET", "/pins")
def pins(context: Here, wanted: Filtered) -> list[Pin]:
    """The 2,000 most urgent incidents that have a place."""
    return feed.pins(context.desk, wanted)


@router.json("GET", "/region")
def region(context: Here) -> Region:
    """What the map is drawn from."""
    console = context.settings.console
    return Region(
        context.reader.bounds(), context.reader.towns(MAX_TOWNS), console.tiles, console.tiles_credit
    )


@router.json("GET", "/chart")
def chart(context: Here, wanted: Filtered, buckets: Annotated[int, Query(ge=1, le=240)] = 60) -> Chart:
    """Posts by level and by need, over time. It needs `since`."""
    return summary.chart(context.desk, wanted, buckets)


@router.json("GET", "/shift")
def shift(context: Here, since: Moment) -> Shift:
    """The hand-over: what has been done, and what is still to do."""
    return summary.shift(context.desk, since)


@router.json("GET", "/dialects/local")
def local_dialect(context: Here) -> str | None:
    """The region's one country that has an Arabic dialect; null if it has none, or several."""
    local = REGION_OF.keys() & context.settings.desk.countries
    return local.pop() if len(local) == 1 else None


@router.json("GET", "/dialects")
def dialects() -> dict[str, dict[str, str]]:
    """The countries that a dialect can be corrected to: names by code, by region."""
    return REGIONS
