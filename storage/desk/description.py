"""What an incident takes from its posts: level, needs, phone numbers, place, count and the post to show."""

from collections.abc import Iterable

from sqlalchemy import func, select, update

from ...core.assessment import NEEDS, URGENT_LEVEL
from ...core.clues import Place, Triage
from ...core.post import Post
from ..posts import post_of
from ..schema import posts
from .ledger import Case, Ledger
from .tables import members

MOST_PHONES = 20
MOST_WORDINGS = 200


def in_order(needs: Iterable[str]) -> tuple[str, ...]:
    chosen = set(needs)
    return tuple(need for need in NEEDS if need in chosen)


def raise_labels(book: Ledger, case: Case, level: int, urgency: float, needs: Iterable[str]) -> None:
    """A model can raise an incident's labels, unless an operator has set them. It never lowers them."""
    case.urgency = max(case.urgency, urgency)
    if "needs" not in case.fixed:
        case.needs = in_order((*case.needs, *needs))
    if "level" not in case.fixed and level > case.level:
        if case.level and level >= URGENT_LEVEL and case.status == "open":
            case.raised_at = book.now
            book.log(case.id, None, "escalate", f"level {case.level} to {level}")
        case.level = level


def read_wording(triage: Triage, case: Case, post: Post) -> None:
    case.phones = tuple(dict.fromkeys(case.phones + triage.phones(post.text)))[:MOST_PHONES]
    if "place" not in case.fixed:
        case.place = max(case.place, triage.place(post), key=_worth)


def describe(book: Ledger, triage: Triage, case: Case) -> None:
    """Work it out afresh from `members`, after posts have been moved, edited or withdrawn."""
    connection, mine = book.connection, members.c.incident == case.id
    book.reworded.add(case.id)
    case.size = connection.scalar(select(func.count()).where(mine)) or 0
    rows = connection.execute(
        select(posts, members.c.stem)
        .join(members, members.c.post_pk == posts.c.pk)
        .where(mine, posts.c.withdrawn_at.is_(None))
        .order_by(
            members.c.cut, members.c.repost, posts.c.pk != case.lead, members.c.stem.is_(None), posts.c.pk
        )
        .limit(MOST_WORDINGS)
    ).all()
    case.phones, case.withdrawn = (), bool(case.size) and not rows
    if case.withdrawn or "place" not in case.fixed:
        case.place = None
    if not rows:
        if case.size:
            case.lead = connection.scalar(select(func.min(members.c.post_pk)).where(mine)) or case.lead
        return
    case.lead = rows[0].pk
    if rows[0].stem is None:
        stem = triage.clues(post_of(rows[0])).stem
        connection.execute(update(members).where(members.c.post_pk == case.lead).values(stem=stem))
    for row in rows:
        if row.stem is not None or row.pk == case.lead:
            read_wording(triage, case, post_of(row))
            book.to_index.add(row.pk)
    book.touch(case.id)


def _worth(place: Place | None) -> int:
    return 0 if place is None else 1 + place.sure
