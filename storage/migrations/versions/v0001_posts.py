"""Posts, their queue, tombstones, dead letters and workers."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "posts",
        sa.Column("pk", KEY, primary_key=True),
        sa.Column("key", sa.LargeBinary, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("author", sa.Text),
        sa.Column("url", sa.Text),
        sa.Column("lang", sa.Text),
        sa.Column("created_at", TIME),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("lat", sa.Double),
        sa.Column("lon", sa.Double),
        sa.Column("media", sa.Text),
        sa.Column("repost_of", sa.Text),
        sa.Column("original_key", sa.LargeBinary),
        sa.Column("direct", sa.Boolean, nullable=False),
        sa.Column("edited_at", TIME),
        sa.Column("withdrawn_at", TIME),
        sa.Column("assessed_at", TIME),
        sa.Column("detected_lang", sa.Text),
        sa.Column("urgent", sa.Boolean),
        sa.Column("urgency", sa.Double),
        sa.Column("level", sa.SmallInteger),
        sa.Column("needs", sa.Text),
        sa.Column("votes", sa.Text),
        sa.Column("cues", sa.Text),
        sa.Column("model", sa.Text),
        sa.Column("dialect_country", sa.Text),
        sa.Column("dialect_province", sa.Text),
        sa.Column("dialect_region", sa.Text),
        sa.Column("dialect_confidence", sa.Double),
        sa.Column("dialect_standard", sa.Boolean),
        sa.Column("dialect_show", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("posts_key", "posts", ["key"], unique=True)
    op.create_index("posts_received", "posts", ["received_at"])
    reposts = sa.text("original_key IS NOT NULL")
    op.create_index(
        "posts_reposts", "posts", ["original_key"], sqlite_where=reposts, postgresql_where=reposts
    )

    op.create_table(
        "features",
        sa.Column("post_pk", KEY, primary_key=True, autoincrement=False),
        sa.Column("feature_space", sa.Text, nullable=False),
        sa.Column("features", sa.LargeBinary, nullable=False),
    )

    op.create_table(
        "pending",
        sa.Column("post_pk", KEY, primary_key=True, autoincrement=False),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("queued_at", TIME, nullable=False),
        sa.Column("lease", sa.BigInteger),
        sa.Column("leased_until", TIME),
        sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
    )
    op.create_index("pending_score", "pending", ["score", "post_pk"])
    op.create_index("pending_queued", "pending", ["queued_at"])

    op.create_table(
        "tombstones",
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("at", TIME, nullable=False),
    )

    op.create_table(
        "versions",
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("post_key", sa.LargeBinary, nullable=False),
    )
    op.create_index("versions_post", "versions", ["post_key"])

    op.create_table(
        "dead_letters",
        sa.Column("pk", KEY, primary_key=True),
        sa.Column("digest", sa.LargeBinary, nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("payload", sa.LargeBinary, nullable=False),
        sa.Column("key", sa.LargeBinary),
        sa.Column("original_key", sa.LargeBinary),
        sqlite_autoincrement=True,
    )
    op.create_index("dead_letters_digest", "dead_letters", ["digest"], unique=True)
    op.create_index("dead_letters_key", "dead_letters", ["key"])
    op.create_index("dead_letters_original", "dead_letters", ["original_key"])

    op.create_table(
        "workers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("seen_at", TIME, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("lag", sa.BigInteger, nullable=False),
    )

    op.create_table(
        "facts",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
