"""A search index of incidents, filled from their wordings' terms."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    postgres = op.get_bind().dialect.name == "postgresql"
    key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "incident_terms",
        sa.Column("key", key, primary_key=True, autoincrement=False),
        sa.Column("incident", sa.BigInteger, nullable=False),
        sa.Column("terms", sa.Text, nullable=False),
    )
    op.create_index("incident_terms_incident", "incident_terms", ["incident"], unique=True)
    if not postgres:
        _fts5()
    joined = f"{'string_agg' if postgres else 'group_concat'}(terms, ' ')"
    op.execute(
        "INSERT INTO incident_terms SELECT CAST(rank AS BIGINT) * 1099511627776 + id, id, coalesce(("
        f"SELECT CASE WHEN length({joined}) > 1000000 THEN 'any' ELSE {joined} END "
        "FROM members JOIN post_terms USING (post_pk) WHERE incident = incidents.id AND stem IS NOT NULL"
        "), 'none') || ' ' || status || CAST(level AS TEXT) "
        "|| replace(replace(',' || needs, ',', ' need'), '_', '') FROM incidents ORDER BY 1"
    )
    if postgres:
        # Every search reads the whole pending list, so it is kept short.
        op.execute(
            "CREATE INDEX incident_terms_search ON incident_terms "
            "USING gin (array_to_tsvector(string_to_array(terms, ' '))) WITH (gin_pending_list_limit = 256)"
        )


def _fts5() -> None:
    op.execute(
        "CREATE VIRTUAL TABLE incident_terms_search USING fts5"
        "(terms, content=incident_terms, content_rowid=key, tokenize=ascii, detail=none, columnsize=0)"
    )
    op.execute(
        "CREATE TRIGGER incident_terms_added AFTER INSERT ON incident_terms BEGIN "
        "INSERT INTO incident_terms_search (rowid, terms) VALUES (new.key, new.terms); END"
    )
    op.execute(
        "CREATE TRIGGER incident_terms_removed AFTER DELETE ON incident_terms BEGIN "
        "INSERT INTO incident_terms_search (incident_terms_search, rowid, terms) "
        "VALUES ('delete', old.key, old.terms); END"
    )
