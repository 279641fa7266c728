"""Rows as the console shows them, with operators' corrections laid over the model's labels."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, case, func, select

from ...core.assessment import URGENT_LEVEL, Dialect
from ...core.clues import Place
from ...core.dialects import REGION_OF
from ...core.incident import STANDARD, Event, Incident, PostView
from ...core.language import UNKNOWN
from ..bulk import among
from ..schema import posts
from .tables import corrections, incidents, members

REPORT_SCOPE = "console"

# An operator took a report down because it mattered, so it is urgent unless one of them says otherwise.
_UNDERRATED = (
    (posts.c.scope == REPORT_SCOPE) & posts.c.direct & (func.coalesce(posts.c.level, 0) < URGENT_LEVEL)
)
LEVEL = func.coalesce(corrections.c.level, case((_UNDERRATED, URGENT_LEVEL), else_=posts.c.level))
LABELLED = posts.outerjoin(corrections, corrections.c.post_pk == posts.c.pk).outerjoin(
    members, members.c.post_pk == posts.c.pk
)
POSTS = select(
    posts,
    LEVEL.label("shown_level"),
    corrections.c.level.label("right_level"),
    corrections.c.needs.label("right_needs"),
    corrections.c.dialect.label("right_dialect"),
    members.c.incident,
).select_from(LABELLED)
_OF_POSTS = POSTS.selected_columns.keys()
_AS_STORED = [name for name in Incident.__struct_fields__ if name not in ("count", "post", "place")]
_INCIDENTS = select(*(incidents.c[name] for name in ("lead", "size", "place", *_AS_STORED)))
_RIGHT = [(name, f"right_{name}") for name in ("level", "needs", "dialect")]


def post_view(row: Row[Any]) -> PostView:
    """From a row of `POSTS`."""
    post = dict(zip(_OF_POSTS, row, strict=True))  # a row's own attributes take ten times as long to read
    return PostView(
        pk=post["pk"],
        source=post["source"],
        id=post["id"],
        text=post["text"],
        author=post["author"],
        url=post["url"],
        lang=post["lang"] or UNKNOWN,
        created_at=post["created_at"],
        received_at=post["received_at"],
        lat=post["lat"],
        lon=post["lon"],
        media=tuple(post["media"] or ()),
        direct=post["direct"],
        edited=post["edited_at"] is not None,
        withdrawn=post["withdrawn_at"] is not None,
        level=post["shown_level"],
        urgency=post["urgency"],
        needs=post["needs"] if post["right_needs"] is None else tuple(post["right_needs"]),
        dialect=_dialect(post),
        votes=post["votes"] or {},
        cues=tuple(post["cues"] or ()),
        model=post["model"],
        model_level=post["level"],
        corrected=tuple([name for name, right in _RIGHT if post[right] is not None]),
        incident=post["incident"],
    )


def _dialect(post: dict[str, Any]) -> Dialect | None:
    right, guess = post["right_dialect"], post["dialect_country"]
    if right and right != STANDARD:
        province = post["dialect_province"] if right == guess else ""
        return Dialect(
            country=right,
            province=province,
            region=REGION_OF[right],
            confidence=1,
            standard=False,
            show="country",
        )
    if not guess:
        return None
    return Dialect(
        country=guess,
        province=post["dialect_province"],
        region=post["dialect_region"],
        confidence=post["dialect_confidence"],
        standard=bool(right) or post["dialect_standard"],
        show=None if right else post["dialect_show"],
    )


def shown_dialects(dialect: Dialect | None) -> tuple[str, ...]:
    """What a filter may match."""
    if dialect is None or dialect.show is None:
        return ()
    return (dialect.country, dialect.region) if dialect.show == "country" else (dialect.region,)


def load_posts(connection: Connection, pks: Collection[int]) -> dict[int, PostView]:
    rows = connection.execute(POSTS.where(among(connection, posts.c.pk, pks))).all() if pks else ()
    return {view.pk: view for view in map(post_view, rows)}


def load_incidents(connection: Connection, ids: Sequence[int]) -> list[Incident]:
    """In the order asked, less any that have been removed."""
    if not ids:
        return []
    found = connection.execute(_INCIDENTS.where(among(connection, incidents.c.id, ids))).all()
    leads = load_posts(connection, [row[0] for row in found])
    shown = [
        Incident(
            **dict(zip(_AS_STORED, stored, strict=True)),
            count=size,
            post=leads[lead],
            place=place and msgspec.convert(place, Place),
        )
        for lead, size, place, *stored in found
        if lead in leads
    ]
    by_id = {incident.id: incident for incident in shown}
    return [by_id[id] for id in ids if id in by_id]


def with_merged(connection: Connection, ids: list[int]) -> list[int]:
    """These incidents, and all that have been merged into them."""
    merged = ids
    while merged := list(
        connection.scalars(select(incidents.c.id).where(among(connection, incidents.c.merged_into, merged)))
    ):
        ids = ids + merged
    return ids


def event_view(row: Row[Any]) -> Event:
    return Event(
        id=row.id,
        incident=row.incident,
        at=row.at,
        by=row.actor,
        action=row.action,
        detail=row.detail,
        other=row.other,
        undone=row.undone,
    )
