"""Incidents, their history, corrections, counts over time, and the search index."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)
NEEDS = ("rescue", "medical", "missing", "food_water", "shelter", "evacuation", "violence", "other")


def _key(name: str, type_: Any = KEY) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def _required(type_: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=False) for name in names]


def _optional(type_: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_) for name in names]


def _where_set(name: str, table: str, columns: list[str], column: str) -> None:
    where = sa.text(f"{column} IS NOT NULL")
    op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)


def upgrade() -> None:
    _incidents()
    _labels_and_counts()
    _search()


def _incidents() -> None:
    op.create_table(
        "desk_clock",
        _key("id", sa.Integer),
        *_required(sa.BigInteger, "version", "forgotten", "last_incident", "last_event"),
    )

    op.create_table(
        "incidents",
        _key("id"),
        *_required(sa.BigInteger, "version", "lead"),
        *_required(sa.Integer, "rank", "size"),
        *_required(sa.SmallInteger, "level"),
        *_required(sa.Double, "urgency"),
        *_required(sa.Boolean, "verified", "withdrawn", "follow_up_due"),
        *_required(sa.Text, "status", "needs", "fixed", "phones"),
        *_required(TIME, "opened_at", "raised_at", "last_post_at"),
        *_optional(sa.Text, "place", "holder", "dispatched_to"),
        *_optional(TIME, "held_until", "dispatched_at", "follow_up_at", "author_posted_at", "closed_at"),
        *_optional(sa.BigInteger, "merged_into"),
    )
    op.create_index("incidents_urgent", "incidents", ["status", "rank", "id", "raised_at", "needs"])
    op.create_index("incidents_newest", "incidents", ["status", "level", "id", "raised_at", "needs"])
    op.create_index("incidents_version", "incidents", ["version"])
    _where_set("incidents_merged", "incidents", ["merged_into"], "merged_into")

    op.create_table(
        "members",
        _key("post_pk"),
        *_required(sa.BigInteger, "incident"),
        *_required(sa.Boolean, "cut", "repost", "pinned"),
        *_optional(sa.BigInteger, "digest", "stem", "author"),
        *_optional(sa.LargeBinary, "root"),
    )
    op.create_index("members_incident", "members", ["incident", "post_pk"])
    _where_set("members_wordings", "members", ["incident", "stem"], "stem")
    _where_set("members_digest", "members", ["digest"], "stem")
    _where_set("members_stem", "members", ["stem", "cut"], "stem")
    _where_set("members_root", "members", ["root"], "root")
    _where_set("members_author", "members", ["author"], "author")

    op.create_table(
        "events",
        _key("id"),
        *_required(TIME, "at"),
        *_required(sa.Text, "action", "detail"),
        *_required(sa.Boolean, "undone"),
        *_optional(sa.BigInteger, "incident", "other"),
        *_optional(sa.Text, "actor", "undo"),
    )
    op.create_index("events_incident", "events", ["incident"])
    op.create_index("events_at", "events", ["at"])
    _where_set("events_other", "events", ["other"], "other")

    op.create_table(
        "removed_incidents", _key("incident"), *_required(sa.BigInteger, "version"), *_required(TIME, "at")
    )
    op.create_index("removed_incidents_version", "removed_incidents", ["version"])


def _labels_and_counts() -> None:
    op.create_table(
        "corrections",
        _key("post_pk"),
        *_optional(sa.SmallInteger, "level"),
        *_optional(sa.Text, "needs", "dialect"),
        *_required(sa.Text, "actor"),
        *_required(TIME, "at"),
    )

    op.create_table(
        "doubts", _key("post_pk"), *_required(sa.BigInteger, "digest"), *_required(sa.Double, "margin")
    )
    op.create_index("doubts_digest", "doubts", ["digest"], unique=True)
    op.create_index("doubts_margin", "doubts", ["margin"])

    op.create_table(
        "volume",
        _key("seconds", sa.Integer),
        _key("start", sa.BigInteger),
        *_required(sa.BigInteger, "first_post", "last_post"),
        *_required(
            sa.Integer, *(f"level_{level}" for level in range(4)), *(f"need_{need}" for need in NEEDS)
        ),
    )


def _search() -> None:
    op.create_table("facets", _key("kind", sa.Text), _key("value", sa.Text))
    op.create_table(
        "unindexed",
        sa.Column("pk", KEY, primary_key=True),
        *_required(sa.Integer, "size"),
        *_required(sa.Text, "posts"),
    )
    op.create_table("post_terms", _key("post_pk"), *_required(sa.Text, "terms"))
    if op.get_bind().dialect.name == "postgresql":
        # Every search reads the whole pending list, so it is kept short.
        op.execute(
            "CREATE INDEX post_terms_search ON post_terms "
            "USING gin (array_to_tsvector(string_to_array(terms, ' '))) WITH (gin_pending_list_limit = 512)"
        )
        return
    op.execute(
        "CREATE VIRTUAL TABLE post_terms_search USING fts5"
        "(terms, content=post_terms, content_rowid=post_pk, tokenize=ascii, detail=none, columnsize=0)"
    )
    op.execute(
        "CREATE TRIGGER post_terms_added AFTER INSERT ON post_terms BEGIN "
        "INSERT INTO post_terms_search (rowid, terms) VALUES (new.post_pk, new.terms); END"
    )
    op.execute(
        "CREATE TRIGGER post_terms_removed AFTER DELETE ON post_terms BEGIN "
        "INSERT INTO post_terms_search (post_terms_search, rowid, terms) "
        "VALUES ('delete', old.post_pk, old.terms); END"
    )
