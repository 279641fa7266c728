"""The live stream. It follows the change log, so a reader that resumes at its cursor misses nothing."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import msgspec
from fastapi import Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from ...core.errors import StorageError
from ...core.incident import Changes, Filter
from ...storage.desk import feed
from ...storage.desk.desk import Desk
from ..access.callers import VIEWER, identify
from ..context import Context, Here
from ..watch import Vitals
from .routes import Routes
from .values import MAX_KEY, Filtered

router = Routes("live", VIEWER)

POLL_SECONDS = 0.2
BEAT_SECONDS = 3
_ALARMING = Filter(levels=(3,), statuses=("open",))


@router.json("GET", "/status")
def status(context: Here) -> Vitals:
    """Whether the sources, the workers and the database are well, and how much is waiting."""
    return context.watch.vitals()


@router.json("GET", "/changes")
def changes(context: Here, wanted: Filtered, cursor: Annotated[int, Query(ge=0, le=MAX_KEY)]) -> Changes:
    """One step of `/api/live`, for a program that would rather poll."""
    return feed.changes(context.desk, cursor, wanted)


@router.get(
    "/live", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}}
)
def live(
    request: Request,
    context: Here,
    wanted: Filtered,
    cursor: Annotated[int | None, Query(ge=0, le=MAX_KEY, description="Unset, from now.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=MAX_KEY)] = None,
) -> StreamingResponse:
    """Server-sent events, each with JSON data.

    - `changes`: a `Changes`, for the filter. Its id is its cursor.
    - `alarm`: the `Incident`s of level 3 that have changed and are unclaimed, whatever the filter.
    - `status`: the `Vitals`, at least every three seconds. Take a longer silence for a lost connection.
    """
    cursor = cursor if last_event_id is None else last_event_id
    events = _events(request, context, wanted, feed.cursor(context.desk) if cursor is None else cursor)
    return StreamingResponse(events, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


async def _events(request: Request, context: Context, wanted: Filter, cursor: int) -> AsyncIterator[bytes]:
    told, beat, checked = None, 0.0, time.monotonic()
    yield f"id: {cursor}\n".encode() + _event("changes", Changes(cursor=cursor, changed=[], gone=[]))
    while not context.stop.is_set():
        vitals, clock = context.watch.vitals(), time.monotonic()
        if (
            told != (news := msgspec.structs.replace(vitals, now=vitals.now.min))
            or clock - beat > BEAT_SECONDS
        ):
            told, beat = news, clock
            yield _event("status", vitals)
        # While the database is away the status says so, and the cursor waits.
        with suppress(StorageError):
            if clock - checked > BEAT_SECONDS:
                if await run_in_threadpool(identify, request, context) is None:
                    return
                checked = clock
            cursor, chunk = await run_in_threadpool(_step, context.desk, cursor, wanted)
            if chunk:
                yield chunk
        await asyncio.sleep(POLL_SECONDS)


def _step(desk: Desk, cursor: int, wanted: Filter) -> tuple[int, bytes]:
    if feed.cursor(desk) == cursor:
        return cursor, b""
    found = feed.changes(desk, cursor, wanted)
    alarming = feed.changes(desk, cursor, _ALARMING).changed
    alarm = _event("alarm", alarming) if alarming else b""
    return found.cursor, alarm + f"id: {found.cursor}\n".encode() + _event("changes", found)


def _event(name: str, data: object) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name.encode(), msgspec.json.encode(data))
