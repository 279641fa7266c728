"""The inverted index of posts: words and filters alike are terms, so `posts` needs no index for either."""

from collections.abc import Collection, Iterable
from hashlib import blake2b

import msgspec
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    Table,
    and_,
    cast,
    column,
    delete,
    func,
    literal,
    literal_column,
    or_,
    select,
    table,
)
from sqlalchemy.dialects.postgresql import TSQUERY

from ...core.incident import Filter, PostView
from ...core.text import fold
from ..bulk import among, append
from ..schema import posts
from . import terms
from .tables import post_terms
from .terms import tag
from .views import load_posts, shown_dialects

Query = list[list[str]]
"""A post matches if it has at least one term of each inner list."""

# GIN gives its matches in no order. So each post also has a term for the block of 2**n posts that it is in,
# and a search goes back from the newest block in ever larger steps.
BLOCKS = (10, 13, 16, 19)
_MOST_HITS = 2048

_VECTOR: ColumnElement[str] = literal_column("array_to_tsvector(string_to_array(terms, ' '))")


def author_key(source: str, author: str) -> int:
    spelt = f"{source}\n{fold(author).lstrip('@')}".encode(errors="replace")
    return int.from_bytes(blake2b(spelt, digest_size=8).digest(), "big", signed=True)


def query_of(wanted: Filter, *, labels: bool) -> Query:
    """Without `labels` it leaves out levels and needs, of which an incident has its own."""
    tags: dict[str, Iterable[object]] = {
        "lang": wanted.langs,
        "source": wanted.sources,
        "dialect": wanted.dialects,
    }
    if labels:
        tags |= {"level": wanted.levels, "need": wanted.needs}
    words = [[term] for term in sorted(terms.of_search(wanted.text))] if wanted.text.strip() else []
    return words + [[tag(kind, value) for value in values] for kind, values in tags.items() if values]


def terms_of(post: PostView) -> set[str]:
    found = terms.of_text(f"{post.text}\n{post.author}" if post.author else post.text)
    found.update((tag("lang", post.lang), tag("source", post.source), tag("level", post.level)))
    found.update(tag("need", need) for need in post.needs)
    found.update(tag("dialect", name) for name in shown_dialects(post.dialect))
    if post.author:
        found.add(tag("author", author_key(post.source, post.author)))
    return found


def index(connection: Connection, pks: Collection[int]) -> tuple[list[PostView], set[int]]:
    """Bring those posts' terms up to date, under the desk's lock.

    Gives those that still have a text, and the incidents of those that had other terms before.
    """
    if not pks:
        return [], set()
    shown = [post for post in load_posts(connection, pks).values() if not post.withdrawn]
    wanted = {}
    for post in shown:
        found = terms_of(post)
        found.update(tag("block", (bits, post.pk >> bits)) for bits in BLOCKS)
        wanted[post.pk] = " ".join(sorted(found))
    stored: dict[int, str] = dict(
        connection.execute(select(post_terms).where(among(connection, post_terms.c.post_pk, pks))).all()
    )
    outdated = {pk for pk, old in stored.items() if old != wanted.get(pk)}
    drop(connection, outdated)
    add(connection, sorted(item for item in wanted.items() if item[1] != stored.get(item[0])))
    return shown, {post.incident for post in shown if post.incident and post.pk in outdated}


def add(connection: Connection, rows: list[tuple[int, str]]) -> None:
    if connection.dialect.name == "postgresql":
        append(connection, post_terms, ("post_pk", "terms"), rows)
    elif rows:
        # One statement, because FTS5 writes a segment to disk for each.
        connection.exec_driver_sql(
            "INSERT INTO post_terms SELECT CAST(key AS INTEGER), value FROM json_each(?)",
            (msgspec.json.encode(dict(rows)).decode(),),
        )


def drop(connection: Connection, pks: Collection[int]) -> None:
    if pks:
        connection.execute(delete(post_terms).where(among(connection, post_terms.c.post_pk, pks)))


def has_terms(query: Query, terms: ColumnElement[str] = post_terms.c.terms) -> ColumnElement[bool]:
    """For a few rows that are already at hand."""
    padded = literal(" ").concat(terms).concat(" ")
    return and_(*(or_(*(padded.like(f"% {term} %") for term in group)) for group in query))


def hits(connection: Connection, query: Query, indexed: Table = post_terms) -> Select[int]:
    """The primary key of every match, by the index."""
    if connection.dialect.name == "postgresql":
        spelt = " & ".join(f"({' | '.join(group)})" for group in query)
        return select(*indexed.primary_key).where(_VECTOR.bool_op("@@")(cast(spelt, TSQUERY)))
    spelt = " AND ".join(f"({' OR '.join(group)})" for group in query)
    name = f"{indexed.name}_search"
    rowid, text = table(name, column("rowid", BigInteger), column(name)).c
    return select(rowid).where(text.match(spelt))


def prepare(connection: Connection) -> None:
    """Call it before `hits`. Postgres cannot tell how rare a term is, and may choose to read every row."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(
            "SET LOCAL enable_seqscan = off; SET LOCAL plan_cache_mode = force_custom_plan"
        )


def newest(connection: Connection, query: Query, low: int, high: int | None, limit: int) -> list[int]:
    """The highest `limit` matches from `low` to `high`, both included, in descending order."""
    last = connection.scalar(select(func.max(posts.c.pk))) or 0
    high = last if high is None else min(high, last)
    if connection.dialect.name != "postgresql":
        every = hits(connection, query)
        pk = every.selected_columns[0]
        return list(connection.scalars(every.where(pk.between(low, high)).order_by(pk.desc()).limit(limit)))
    prepare(connection)
    found: list[int] = []
    size = 0
    while high >= low and len(found) < limit:
        start, blocks = low, []
        if size < len(BLOCKS):
            bits = BLOCKS[size]
            first = max(low >> bits, (high >> bits) - 1)
            start = max(low, first << bits)
            blocks = [[tag("block", (bits, block)) for block in range(first, (high >> bits) + 1)]]
        within = hits(connection, query + blocks).where((post_terms.c.post_pk + 0).between(start, high))
        step = list(connection.scalars(within.limit(_MOST_HITS + 1)))
        if len(step) > _MOST_HITS:
            size -= 1
            continue
        found += sorted(step, reverse=True)
        high, size = start - 1, min(len(BLOCKS), size + (1 if len(step) > 2 else 2))
    return found[:limit]
