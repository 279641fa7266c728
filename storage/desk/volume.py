"""Posts counted by the minute and the hour, so that no time filter or unfiltered chart has to read them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Executable, Integer, func, or_, select
from sqlalchemy.dialects import postgresql, sqlite

from ...core.assessment import NEEDS, Assessment
from ...core.incident import Bucket
from ..schema import posts
from .tables import LEVEL_COUNTS, NEED_COUNTS, volume

Assessed = Sequence[tuple[int, datetime, Assessment]]
Labelled = tuple[datetime, int, Sequence[str]]
"""A post's time of receipt, level and needs."""

MINUTE, HOUR, DAY = 60, 3600, 86_400
_COUNTS = (*LEVEL_COUNTS, *NEED_COUNTS)
_STEPS = (MINUTE, 120, 300, 600, 900, 1800, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY)
_TIMELESS = 2**40


def count(connection: Connection, assessed: Assessed) -> None:
    minutes: dict[int, list[tuple[int, datetime, Assessment]]] = {}
    for item in assessed:
        minutes.setdefault(int(item[1].timestamp()) // MINUTE, []).append(item)
    rows: dict[tuple[int, int], dict[str, int]] = {}
    for minute, items in minutes.items():
        pks, _, assessments = zip(*items, strict=True)
        levels = [assessment.level for assessment in assessments]
        needs = [need for assessment in assessments for need in assessment.needs]
        counts = [*map(levels.count, range(4)), *map(needs.count, NEEDS)]
        for seconds in (MINUTE, HOUR):
            start = minute * MINUTE // seconds * seconds
            row = rows.setdefault((seconds, start), {"seconds": seconds, "start": start})
            row["first_post"] = min(row.get("first_post", pks[0]), *pks)
            row["last_post"] = max(row.get("last_post", 0), *pks)
            row |= {name: row.get(name, 0) + more for name, more in zip(_COUNTS, counts, strict=True)}
    # In one order, or two workers could each wait for a row that the other holds.
    for key in sorted(rows):
        connection.execute(_addition(connection.dialect.name), rows[key])


@cache
def _addition(dialect: str) -> Executable:
    postgres = dialect == "postgresql"
    statement = postgresql.insert(volume) if postgres else sqlite.insert(volume)
    least, greatest = (func.least, func.greatest) if postgres else (func.min, func.max)
    sums: dict[str, Any] = {name: volume.c[name] + statement.excluded[name] for name in _COUNTS}
    sums["first_post"] = least(volume.c.first_post, statement.excluded.first_post)
    sums["last_post"] = greatest(volume.c.last_post, statement.excluded.last_post)
    return statement.on_conflict_do_update(index_elements=("seconds", "start"), set_=sums)


def _during(since: datetime | None, until: datetime | None) -> ColumnElement[bool]:
    """Rows that cover the minutes from that of `since` to the last before that of `until`, each once."""
    first = int(since.timestamp()) // MINUTE * MINUTE if since else -_TIMELESS
    last = int(until.timestamp()) // MINUTE * MINUTE - 1 if until else _TIMELESS
    hours_from, hours_to = -(-first // HOUR) * HOUR, last // HOUR * HOUR
    spans = [(MINUTE, first, last)]
    if hours_from < hours_to:
        spans = [(MINUTE, first, hours_from - 1), (HOUR, hours_from, hours_to - 1), (MINUTE, hours_to, last)]
    return or_(*((volume.c.seconds == seconds) & volume.c.start.between(a, b) for seconds, a, b in spans))


def pk_range(
    connection: Connection, since: datetime | None, until: datetime | None
) -> tuple[int, int | None]:
    """Every assessed post of that time lies within it, both ends included."""
    if since is None and until is None:
        return 0, None
    ends = select(func.min(volume.c.first_post), func.max(volume.c.last_post)).where(_during(since, until))
    low, high = connection.execute(ends).one()
    if until and (minute := until.replace(second=0, microsecond=0)) < until:
        # With `+ 0`, a planner cannot choose to walk the primary key instead.
        rest = select(func.min(posts.c.pk + 0), func.max(posts.c.pk + 0))
        first, last = connection.execute(rest.where(posts.c.received_at.between(minute, until))).one()
        low, high = min(low or first or 1, first or low or 1), max(high or 0, last or 0)
    return low or 1, high or 0


def total(connection: Connection, since: datetime) -> int:
    every_level = sum((volume.c[name] for name in LEVEL_COUNTS[1:]), volume.c[LEVEL_COUNTS[0]] + 0)
    return int(connection.scalar(select(func.sum(every_level)).where(_during(since, None))) or 0)


def series(connection: Connection, since: datetime, until: datetime, buckets: int) -> list[Bucket]:
    """About that many buckets of a round length, empty ones too."""
    starts = _starts(since, until, buckets)
    step = starts.step
    rows = select((volume.c.start // step).label("bucket"), *(volume.c[name] for name in _COUNTS))
    inside = rows.where(
        volume.c.seconds == (HOUR if step >= HOUR else MINUTE),
        volume.c.start.between(starts.start, starts.stop - 1),
    ).subquery()
    sums = select(inside.c.bucket, *(func.sum(inside.c[name], type_=Integer) for name in _COUNTS))
    found = {bucket: counts for bucket, *counts in connection.execute(sums.group_by(inside.c.bucket))}
    return _buckets(starts, found)


def series_of(labelled: Iterable[Labelled], since: datetime, until: datetime, buckets: int) -> list[Bucket]:
    """The same, of posts that are at hand."""
    starts = _starts(since, until, buckets)
    found = {start // starts.step: [0] * len(_COUNTS) for start in starts}
    for received_at, level, needs in labelled:
        if counts := found.get(int(received_at.timestamp()) // starts.step):
            counts[level] += 1
            for at, need in enumerate(NEEDS if needs else (), 4):
                counts[at] += need in needs
    return _buckets(starts, found)


def _starts(since: datetime, until: datetime, buckets: int) -> range:
    first, last = int(since.timestamp()), int(until.timestamp())
    least = (last - first) / buckets
    step = next((step for step in _STEPS if step >= least), -(-int(least) // DAY) * DAY)
    return range(first // step * step, last + 1, step)


def _buckets(starts: range, found: Mapping[int, Sequence[int]]) -> list[Bucket]:
    return [
        Bucket(
            start=datetime.fromtimestamp(start, UTC),
            levels=tuple((counts := found.get(start // starts.step, [0] * len(_COUNTS)))[:4]),
            needs=dict(zip(NEEDS, counts[4:], strict=True)),
        )
        for start in starts
    ]
