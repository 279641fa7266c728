"""The trainer's runs, its promoted models, and the corrections that it keeps aside."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    key, time = sa.BigInteger().with_variant(sa.Integer(), "sqlite"), sa.DateTime(timezone=True)
    op.create_table(
        "model_runs",
        sa.Column("pk", key, primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("started_at", time, nullable=False),
        sa.Column("ended_at", time, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("counts", sa.Text, nullable=False),
        sa.Column("checks", sa.Text, nullable=False),
        sa.Column("serving", sa.Text),
        sa.Column("candidate", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "promotions",
        sa.Column("id", key, primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("base", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("at", time, nullable=False),
        sa.Column("undone_at", time),
        sa.Column("archive", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sides",
        sa.Column("post_pk", key, primary_key=True, autoincrement=False),
        sa.Column("aside", sa.Boolean, nullable=False),
    )
