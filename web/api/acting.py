"""What an operator does. Each action answers with its event, whose id can be given to `undo`."""

from typing import Annotated, Literal

import fastapi
from pydantic import Field, StrictBool

from ...core.incident import Event, Report
from ...storage.desk import actions, corrections, regroup, reports
from ...storage.desk.undo import undo as take_back
from ..access.callers import OPERATOR, Operator
from ..context import Here
from .routes import Routes
from .values import Body, Key, Latitude, Level, Line, Longitude, Minutes, Moment, Need, Note, PathKey, Prose

router = Routes("acting", OPERATOR)

Needs = Annotated[tuple[Need, ...], Field(max_length=20)]


class Release(Body):
    force: StrictBool = False
    """An admin may take off someone else's claim."""


class Verification(Body):
    verified: StrictBool = True


class Dispatch(Body):
    to: Line
    at: Moment | None = None
    """Unset, now."""
    follow_up_minutes: Minutes | None = None


class Remark(Body):
    note: Note = ""


class FollowUp(Remark):
    minutes: Minutes | None = None
    """When to ask again."""


class Merge(Body):
    into: Key


class Split(Body):
    posts: Annotated[list[Key], Field(min_length=1, max_length=200)]
    """The `pk` of each post that leaves."""


class Move(Body):
    """With no coordinates, it takes the pin off the map."""

    lat: Latitude | None = None
    lon: Longitude | None = None
    name: Line | None = None


class Correction(Body):
    level: Level | None = None
    needs: Needs | None = None
    dialect: Line | None = None
    """An ISO 3166 country, or `standard`."""


class NewReport(Body):
    text: Prose
    source: Literal["phone", "radio"] = "phone"
    caller: Line | None = None
    level: Level | None = None
    needs: Needs = ()
    place: Line | None = None
    lat: Latitude | None = None
    lon: Longitude | None = None
    token: Line | None = None
    """Any unique string. A report that is sent twice with one token is filed once."""


@router.json("POST", "/incidents/{id}/claim")
def claim(context: Here, user: Operator, id: PathKey) -> Event:
    """To claim it again renews the claim."""
    return actions.claim(context.desk, id, user.name)


@router.json("POST", "/incidents/{id}/release")
def release(
    context: Here,
    user: Operator,
    id: PathKey,
    given: Annotated[Release, fastapi.Body(default_factory=Release)],
) -> Event:
    if given.force and user.role != "admin":
        raise fastapi.HTTPException(403, "Only an admin can take off someone else's claim.")
    return actions.release(context.desk, id, user.name, force=given.force)


@router.json("POST", "/incidents/{id}/verify")
def verify(
    context: Here,
    user: Operator,
    id: PathKey,
    given: Annotated[Verification, fastapi.Body(default_factory=Verification)],
) -> Event:
    return actions.verify(context.desk, id, user.name, verified=given.verified)


@router.json("POST", "/incidents/{id}/dispatch")
def dispatch(context: Here, user: Operator, id: PathKey, given: Dispatch) -> Event:
    return actions.dispatch(context.desk, id, user.name, **dict(given))


@router.json("POST", "/incidents/{id}/follow-up")
def follow_up(
    context: Here,
    user: Operator,
    id: PathKey,
    given: Annotated[FollowUp, fastapi.Body(default_factory=FollowUp)],
) -> Event:
    return actions.follow_up(context.desk, id, user.name, **dict(given))


@router.json("POST", "/incidents/{id}/resolve")
def resolve(
    context: Here, user: Operator, id: PathKey, given: Annotated[Remark, fastapi.Body(default_factory=Remark)]
) -> Event:
    return actions.resolve(context.desk, id, user.name, note=given.note)


@router.json("POST", "/incidents/{id}/dismiss")
def dismiss(
    context: Here, user: Operator, id: PathKey, given: Annotated[Remark, fastapi.Body(default_factory=Remark)]
) -> Event:
    return actions.dismiss(context.desk, id, user.name, note=given.note)


@router.json("POST", "/incidents/{id}/reopen")
def reopen(context: Here, user: Operator, id: PathKey) -> Event:
    return actions.reopen(context.desk, id, user.name)


@router.json("POST", "/incidents/{id}/note")
def note(context: Here, user: Operator, id: PathKey, given: Remark) -> Event:
    return actions.note(context.desk, id, user.name, given.note)


@router.json("POST", "/incidents/{id}/move")
def move(context: Here, user: Operator, id: PathKey, given: Move) -> Event:
    return actions.move(context.desk, id, user.name, **dict(given))


@router.json("POST", "/incidents/{id}/merge")
def merge(context: Here, user: Operator, id: PathKey, given: Merge) -> Event:
    return regroup.merge(context.desk, id, user.name, given.into)


@router.json("POST", "/incidents/{id}/split")
def split(context: Here, user: Operator, id: PathKey, given: Split) -> Event:
    """The event's `other` is the new incident."""
    return regroup.split(context.desk, id, user.name, given.posts)


@router.json("POST", "/posts/{pk}/correct")
def correct(context: Here, user: Operator, pk: PathKey, given: Correction) -> Event:
    """To correct an incident, correct its `post`. The trainer learns from this; no model overwrites it."""
    return corrections.correct(context.desk, pk, user.name, **dict(given))


@router.json("POST", "/reports")
def report(context: Here, user: Operator, given: NewReport) -> Event:
    """A phone or radio report. It is an incident at once, with or without a worker."""
    return reports.report(context.desk, user.name, Report(**dict(given)))


@router.json("POST", "/events/{id}/undo")
def undo(context: Here, user: Operator, id: PathKey) -> Event:
    """Take back your own latest action on an incident or post."""
    return take_back(context.desk, id, user.name)
