"""Every change to an incident goes through here: under one lock, with one version, written together."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct, structs
from sqlalchemy import Connection, delete, select

from ...core.clues import Place
from ...core.incident import ACTIVE, Event, NotFound, Status
from ...core.post import now
from ..bulk import among, append, change
from ..database import lock, upsert
from . import search, shortlist
from .tables import clock, events, incidents, members, removed

RANKS_PER_LEVEL = 1_000_000
LARGEST_ID = 2**63 - 1


class Case(Struct, kw_only=True):
    """A row of `incidents`, to change in place."""

    id: int
    version: int = 0
    rank: int = 0
    status: Status = "open"
    level: int = 0
    urgency: float = 0
    needs: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    size: int = 0
    lead: int
    phones: tuple[str, ...] = ()
    place: Place | None = None
    verified: bool = False
    withdrawn: bool = False
    holder: str | None = None
    held_until: datetime | None = None
    dispatched_to: str | None = None
    dispatched_at: datetime | None = None
    follow_up_at: datetime | None = None
    follow_up_due: bool = False
    opened_at: datetime
    raised_at: datetime
    last_post_at: datetime
    author_posted_at: datetime | None = None
    closed_at: datetime | None = None
    merged_into: int | None = None

    def become(self, status: Status, at: datetime) -> None:
        """Ends any claim and any wait for a follow-up."""
        if status in ACTIVE and self.status not in ACTIVE:
            self.raised_at = at
        self.status, self.closed_at = status, None if status in ACTIVE else at
        self.holder = self.held_until = self.follow_up_at = None
        self.follow_up_due = False

    def fix(self, name: str) -> None:
        self.fixed = tuple(sorted({*self.fixed, name}))


def rank_of(level: int, urgency: float) -> int:
    return (3 - level) * RANKS_PER_LEVEL + round((1 - urgency) * (RANKS_PER_LEVEL - 1))


class Ledger:
    def __init__(self, connection: Connection) -> None:
        lock(connection, "desk")
        self.connection, self.now = connection, now()
        self.to_index: set[int] = set()
        """Posts whose terms must be right when the transaction ends."""
        self.reworded: set[int] = set()
        """Incidents with a wording that has gone, or has other terms."""
        self._clock = dict.fromkeys(clock.c.keys(), 0) | dict(
            connection.execute(select(clock)).mappings().first() or {}
        )
        self._cases: dict[int, Case] = {}
        self._loaded: dict[int, Case] = {}
        self._touched: set[int] = set()
        self._removed: list[int] = []
        self._events: list[tuple[Any, ...]] = []

    def cases(self, ids: Collection[int]) -> list[Case]:
        if wanted := [id for id in ids if id not in self._cases and 0 < id <= LARGEST_ID]:
            found = self.connection.execute(
                select(incidents).where(among(self.connection, incidents.c.id, wanted))
            )
            for row in found.mappings():
                case = self._cases[row["id"]] = Case(**row)
                case.place = msgspec.convert(case.place, Place | None)
                self._loaded[case.id] = structs.replace(case)
        return [self._cases[id] for id in ids if id in self._cases]

    def case(self, id: int) -> Case:
        if not (found := self.cases([id])):
            raise NotFound(f"There is no incident {id}.")
        return found[0]

    def open(self, lead: int, received_at: datetime) -> Case:
        self._clock["last_incident"] += 1
        id = self._clock["last_incident"]
        self._cases[id] = Case(
            id=id, lead=lead, opened_at=self.now, raised_at=self.now, last_post_at=received_at
        )
        return self._cases[id]

    def touch(self, id: int) -> None:
        """Tell the consoles of a change that is not in the incident's own row."""
        self._touched.update(case.id for case in self.cases([id]))

    def remove(self, ids: Collection[int]) -> None:
        """With their history. Their posts stay."""
        for table, key in ((members, "incident"), (events, "incident"), (incidents, "id")):
            self.connection.execute(delete(table).where(among(self.connection, table.c[key], ids)))
        self._removed += ids
        for id in ids:
            self._cases.pop(id, None)

    def forget_removals(self, version: int) -> None:
        self.connection.execute(delete(removed).where(removed.c.version <= version))
        self._clock["forgotten"] = version
        upsert(self.connection, clock, [self._clock])

    def log(
        self,
        incident: int | None,
        by: str | None,
        action: str,
        detail: str = "",
        *,
        other: int | None = None,
        undo: dict[str, Any] | None = None,
    ) -> Event:
        self._clock["last_event"] += 1
        id = self._clock["last_event"]
        self._events.append((id, incident, self.now, by, action, detail, other, False, undo))
        for touched in filter(None, (incident, other)):
            self.touch(touched)
        return Event(
            id=id,
            incident=incident,
            at=self.now,
            by=by,
            action=action,
            detail=detail,
            other=other,
            undone=False,
        )

    def write(self) -> None:
        connection, version = self.connection, self._clock["version"] + 1
        new: list[tuple[Any, ...]] = []
        changed: list[tuple[Any, ...]] = []
        stale = {*self.reworded, *self._removed}
        for id, case in self._cases.items():
            old = self._loaded.get(id)
            if case == old and id not in self._touched:
                continue
            case.version, case.rank = version, rank_of(case.level, case.urgency)
            (changed if old else new).append(structs.astuple(case))
            if not old or (old.rank, old.status, old.needs) != (case.rank, case.status, case.needs):
                stale.add(id)
        append(connection, incidents, Case.__struct_fields__, new)
        change(connection, incidents, Case.__struct_fields__, changed)
        append(connection, events, events.c.keys(), self._events)
        append(connection, removed, removed.c.keys(), [(id, version, self.now) for id in self._removed])
        if new or changed or self._events or self._removed:
            upsert(connection, clock, [self._clock | {"version": version}])
        indexed, _ = search.index(connection, self.to_index)
        shortlist.index(connection, stale.union(post.incident for post in indexed if post.incident))


@contextmanager
def ledger(connection: Connection) -> Iterator[Ledger]:
    book = Ledger(connection)
    yield book
    book.write()
