"""The schema, its migrations, and every query. The same code serves SQLite and Postgres."""
