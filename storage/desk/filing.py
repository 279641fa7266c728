"""Putting flagged posts into incidents, a batch at a time."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, structs
from sqlalchemy import ColumnElement, Row, delete, func, select

from ...core.assessment import URGENT_LEVEL
from ...core.clues import Clues, Triage
from ...core.incident import CLOSED
from ...core.post import Post
from ..bulk import among, append, change
from ..posts import post_of
from ..schema import posts
from .description import describe, raise_labels, read_wording
from .ledger import Case, Ledger
from .search import author_key
from .tables import incidents, members
from .views import POSTS, post_view

RIVALS = 32
"""The newest wordings under one key that a post is compared with. Past them it opens its own incident."""


class Member(Struct, kw_only=True):
    post_pk: int
    incident: int
    digest: int
    stem: int | None
    cut: bool
    repost: bool
    root: bytes | None
    author: int | None
    pinned: bool = False


class Arrival(Struct, frozen=True):
    pk: int
    post: Post
    clues: Clues
    root: bytes
    author: int | None
    level: int
    urgency: float
    needs: tuple[str, ...]
    corrected: tuple[str, ...]
    incident: int | None


class Wording(Struct, frozen=True):
    pk: int
    incident: int
    clues: Clues


def file_posts(book: Ledger, triage: Triage, pks: Sequence[int]) -> dict[int, Case]:
    """Give each of these posts that is flagged an incident, and bring those that have one up to date."""
    connection = book.connection
    found = POSTS.where(among(connection, posts.c.pk, pks), posts.c.withdrawn_at.is_(None)).order_by(
        posts.c.pk
    )
    arrivals = [_arrival(triage, row) for row in connection.execute(found)]
    loose = [one for one in arrivals if one.incident is None or _leaves(book, triage, one)]
    filing = _Filing(book, triage, [one for one in loose if one.level > 0])
    return filing.run()


def _arrival(triage: Triage, row: Row[Any]) -> Arrival:
    post, view = post_of(row), post_view(row)
    clues = triage.clues(post)
    return Arrival(
        pk=view.pk,
        post=post,
        clues=clues,
        root=row.key if post.direct else row.original_key or row.key,
        author=author_key(post.source, clues.writer) if clues.writer else None,
        level=view.level or 0,
        # An operator's word is surer than any score.
        urgency=1.0 if view.urgency is None or "level" in view.corrected else view.urgency,
        needs=view.needs,
        corrected=view.corrected,
        incident=view.incident,
    )


def _leaves(book: Ledger, triage: Triage, one: Arrival) -> bool:
    """Take in a member's new assessment or text. A copy that was edited into something else leaves."""
    assert one.incident is not None
    connection, case, this = book.connection, book.case(one.incident), members.c.post_pk == one.pk
    member = connection.execute(select(members).where(this)).one()
    edited = member.digest != one.clues.digest
    if edited and not member.pinned and not one.clues.repost and one.pk != case.lead:
        connection.execute(delete(members).where(this))
        describe(book, triage, case)
        return True
    if edited:
        stem = None if member.stem is None and one.clues.repost else one.clues.stem
        connection.execute(
            members.update().where(this).values(digest=one.clues.digest, stem=stem, cut=one.clues.cut)
        )
        if not one.clues.repost:
            book.log(case.id, None, "edit")
            if one.level >= URGENT_LEVEL:
                _renew(book, case, new_words=True)
    if edited or one.pk == case.lead:
        describe(book, triage, case)
    raise_labels(book, case, one.level, one.urgency, one.needs)
    return False


def _renew(book: Ledger, case: Case, *, new_words: bool) -> None:
    """Its author has asked for help again."""
    if new_words:
        case.fixed = tuple(name for name in case.fixed if name == "place")
    if case.status == "dispatched":
        case.follow_up_at, case.follow_up_due = book.now, True
    elif case.status in CLOSED and (case.level >= URGENT_LEVEL or "level" not in case.fixed):
        case.become("open", book.now)
        book.log(case.id, None, "new_plea")


class _Filing:
    """Reads all that the batch could match in a few statements, decides in memory, and writes once."""

    def __init__(self, book: Ledger, triage: Triage, arrivals: list[Arrival]) -> None:
        self.book, self.triage, self.arrivals = book, triage, arrivals
        self.by_digest: dict[int, list[Wording]] = defaultdict(list)
        self.by_stem: dict[tuple[int, bool], list[Wording]] = defaultdict(list)
        self.by_root: dict[bytes, int] = {}
        self.authors: set[tuple[int, int]] = set()
        self.closed_pleas: dict[int, list[tuple[int, Post]]] = defaultdict(list)
        self.new: dict[int, Member] = {}
        self.superseded: list[int] = []

    def run(self) -> dict[int, Case]:
        if not self.arrivals:
            return {}
        self._load()
        cases = {one.pk: self._file(one) for one in self.arrivals}
        connection = self.book.connection
        append(
            connection, members, Member.__struct_fields__, [structs.astuple(new) for new in self.new.values()]
        )
        change(connection, members, ("post_pk", "stem"), [(pk, None) for pk in self.superseded])
        return cases

    def _load(self) -> None:
        connection, arrivals, column = self.book.connection, self.arrivals, members.c
        roots = select(column.post_pk, column.root, column.incident).where(column.root.is_not(None))
        found = connection.execute(
            roots.where(among(connection, column.root, {one.root for one in arrivals}))
        )
        # The later wins: it is an original that did not belong where its retweet had gone.
        self.by_root = {root: id for _, root, id in sorted(found)}

        cut, whole = ([one.clues for one in arrivals if one.clues.cut == is_cut] for is_cut in (True, False))
        rows = {
            row.pk: row
            for key, values, only in (
                (column.digest, {clues.digest for clues in whole}, ~column.cut),
                (column.stem, {clues.stem for clues in cut + whole}, column.cut),
                (column.stem, {clues.stem for clues in cut}, ~column.cut),
            )
            for row in self._newest(key, values, column.stem.is_not(None) & only)
        }
        for pk, row in sorted(rows.items()):
            self._remember(Wording(pk, row.incident, self.triage.clues(post_of(row))))

        pleading = {
            one.author
            for one in arrivals
            if one.author and one.level >= URGENT_LEVEL and not one.clues.repost
        }
        status = select(incidents.c.status).where(incidents.c.id == column.incident).scalar_subquery()
        for row in self._newest(column.author, pleading, column.author.is_not(None) & (status != "open")):
            self.authors.add((row.incident, row.matched))
            self.closed_pleas[row.matched].append((row.incident, post_of(row)))
        self.book.cases(
            {
                *self.by_root.values(),
                *(row.incident for row in rows.values()),
                *(id for id, _ in self.authors),
            }
        )

    def _newest(
        self, key: ColumnElement[int], values: set[int], only: ColumnElement[bool]
    ) -> Sequence[Row[Any]]:
        if not values:
            return ()
        connection = self.book.connection
        age = func.row_number().over(partition_by=key, order_by=members.c.post_pk.desc())
        found = (
            select(members.c.post_pk, members.c.incident, key.label("matched"), age.label("age"))
            .where(among(connection, key, values), only)
            .subquery()
        )
        return connection.execute(
            select(posts, found.c.incident, found.c.matched)
            .join(found, found.c.post_pk == posts.c.pk)
            .where(found.c.age <= RIVALS, posts.c.withdrawn_at.is_(None))
            .order_by(found.c.age)
        ).all()

    def _remember(self, wording: Wording) -> None:
        self.by_stem[wording.clues.stem, wording.clues.cut].append(wording)
        if not wording.clues.cut:
            self.by_digest[wording.clues.digest].append(wording)

    def _rivals(self, clues: Clues) -> dict[int, list[Wording]]:
        wholes = self.by_stem[clues.stem, False] if clues.cut else self.by_digest[clues.digest]
        rivals = defaultdict(list)
        for wording in wholes[-RIVALS:] + self.by_stem[clues.stem, True][-RIVALS:]:
            rivals[wording.incident].append(wording)
        return rivals

    def _file(self, one: Arrival) -> Case:
        book, clues, rivals = self.book, one.clues, self._rivals(one.clues)
        pleading = one.level >= URGENT_LEVEL and not clues.repost
        id = by_root = self._of_root(one, rivals)
        if id is None:
            chosen = self.triage.choose(clues, [[old.clues for old in known] for known in rivals.values()])
            id = None if chosen is None else list(rivals)[chosen]
            if id is not None and pleading and self._elsewhere(one, book.case(id), rivals[id]):
                id = None
        follows = id is None and pleading and (id := self._closed_plea(one)) is not None
        case = book.open(one.pk, one.post.received_at) if id is None else book.case(id)

        known = rivals.get(case.id, [])
        completes = not clues.cut and bool(known) and all(old.clues.cut for old in known)
        if pleading and id is not None:
            # With no author to tell by, a plea that was answered and comes again is taken for a new one.
            own = (case.id, one.author) in self.authors if one.author else case.status == "resolved"
            if follows or completes or (own and by_root is None):
                _renew(book, case, new_words=follows or completes)
        if completes:
            self._supersede(known)
        new_wording = _adds_to(clues, known) and not (clues.cut and by_root is not None and not known)
        if new_wording:
            self._remember(Wording(one.pk, case.id, clues))
            read_wording(self.triage, case, one.post)
            book.to_index.add(one.pk)
        after_its_retweets = by_root is not None or (bool(known) and all(old.clues.repost for old in known))
        original = after_its_retweets and not clues.repost
        leads = id is None or follows or completes or original or (case.withdrawn and new_wording)
        if leads:
            case.lead, case.withdrawn = one.pk, False
        case.size += 1
        case.last_post_at = max(case.last_post_at, one.post.received_at)
        raise_labels(book, case, one.level, one.urgency, one.needs)
        self.by_root[one.root] = case.id
        self.new[one.pk] = Member(
            post_pk=one.pk,
            incident=case.id,
            digest=clues.digest,
            stem=clues.stem if new_wording else None,
            cut=clues.cut,
            repost=clues.repost,
            root=one.root if by_root is None else None,
            author=one.author if leads else None,
        )
        return case

    def _of_root(self, one: Arrival, rivals: dict[int, list[Wording]]) -> int | None:
        """A retweet lacks its original's coordinates, so it may have joined a plea from somewhere else."""
        id = self.by_root.get(one.root)
        if id is None or one.post.repost_of:
            return id
        originals = [old.clues for old in rivals.get(id, ()) if not old.clues.repost]
        return None if originals and self.triage.choose(one.clues, [originals]) is None else id

    def _elsewhere(self, one: Arrival, case: Case, known: list[Wording]) -> bool:
        """A copy that adds a place would go unseen in an incident that has been dealt with."""
        if case.status in ("open", "claimed") or any(old.clues.marks >= one.clues.marks for old in known):
            return False
        return (case.id, one.author) not in self.authors and self.triage.place(one.post) not in (
            None,
            case.place,
        )

    def _closed_plea(self, one: Arrival) -> int | None:
        """The author's closed incident that this plea carries on."""
        for id, earlier in self.closed_pleas[one.author or 0]:
            if self.book.case(id).status in CLOSED and self.triage.follows(one.post, earlier):
                return id
        return None

    def _supersede(self, cut: list[Wording]) -> None:
        """Once its end is known, a beginning must not draw in other pleas that begin alike."""
        for wording in cut:
            self.by_stem[wording.clues.stem, True].remove(wording)
            if wording.pk in self.new:
                self.new[wording.pk].stem = None
            else:
                self.superseded.append(wording.pk)


def _adds_to(new: Clues, known: list[Wording]) -> bool:
    if new.cut:
        return all(old.clues.cut and len(old.clues.words) < len(new.words) for old in known)
    return not any(
        not old.clues.cut
        and old.clues.marks == new.marks
        and (new.repost or not old.clues.repost)
        and (new.writer is None or old.clues.writer is not None)
        for old in known
    )
