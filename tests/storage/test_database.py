import pkgutil
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from servers import free_port, scratch_database
from sqlalchemy import make_url, select, text

import tocsin.storage
from tocsin.core.errors import SettingsError, StorageError
from tocsin.core.handover import Stopped
from tocsin.core.settings import load_settings
from tocsin.storage import bulk
from tocsin.storage.database import Database, Unavailable, known_revisions, open_database, revision_of, upsert
from tocsin.storage.schema import facts, metadata, tombstones


def test_the_migrations_build_the_schema_that_the_code_declares(database):
    for module in pkgutil.walk_packages(tocsin.storage.__path__, "tocsin.storage."):
        if ".migrations" not in module.name:
            import_module(module.name)

    def declared(name, *_):
        # The search indexes differ by database, so no `Table` declares them.
        return not (name or "").startswith(("post_terms_search", "incident_terms_search"))

    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": declared})
        assert compare_metadata(context, metadata) == []


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_services_that_start_together_migrate_once(kind, request, spawn):
    if kind == "postgres":
        request.getfixturevalue("postgres")
    processes = [spawn("dead-letters", "list") for _ in range(3)]
    assert [process.wait(120) for process in processes] == [0, 0, 0]
    with closing(open_database(load_settings())) as database, database.read() as connection:
        assert revision_of(connection) == known_revisions()[-1]


def test_a_newer_schema_is_refused(database):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StorageError, match="newer Tocsin"):
        open_database(load_settings())


def test_the_files_are_private_to_their_owner(home):
    with closing(open_database(load_settings())):
        assert {stat.S_IMODE(path.stat().st_mode) for path in home.iterdir()} == {0o600}
    assert stat.S_IMODE(home.stat().st_mode) == 0o700


def test_a_file_that_is_no_database_is_named(home):
    home.mkdir()
    (home / "tocsin.db").write_text("id,text\n" * 100)
    with pytest.raises(StorageError, match=r"tocsin\.db.*not a database"):
        open_database(load_settings())


@pytest.mark.parametrize(
    "url", ["hunter2", "mysql://a:hunter2@h/d", "postgresql://a:hunter@2@h/d", "sqlite://"]
)
def test_a_wrong_url_is_refused_without_being_repeated(url):
    with pytest.raises(SettingsError) as caught:
        Database(url)
    assert "hunter" not in str(caught.value)


def test_a_database_that_is_away_is_waited_for_and_its_password_stays_out_of_the_log(monkeypatch, caplog):
    monkeypatch.setenv("TOCSIN_DATABASE_URL", f"postgres://tocsin:hunter2@127.0.0.1:{free_port()}/tocsin")
    with pytest.raises(Unavailable):
        open_database(load_settings())
    stop = threading.Event()
    stop.set()
    with pytest.raises(Stopped):
        open_database(load_settings(), stop)
    assert "Waiting for it" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("password", ["a@hunter2", "a@hunter2/b", "a@hunter2?b", "a@hunter2:1/b"])
def test_the_end_of_a_password_is_never_taken_for_the_host(password):
    with pytest.raises(SettingsError, match="%40") as raised:
        Database(f"postgresql://tocsin:{password}@127.0.0.1/tocsin")
    assert "hunter2" not in str(raised.value)


def test_a_misspelt_option_in_the_url_is_named():
    with pytest.raises(StorageError, match='option "sslmod"'):
        Database(f"postgresql://tocsin@127.0.0.1:{free_port()}/tocsin?sslmod=require").migrate()


def test_a_database_that_does_not_exist_is_not_waited_for(postgres_server, monkeypatch):
    url = make_url(postgres_server).set(database="misspelt").render_as_string(hide_password=False)
    monkeypatch.setenv("TOCSIN_DATABASE_URL", url)
    with pytest.raises(StorageError, match='"misspelt" does not exist'):
        open_database(load_settings(), threading.Event())


def test_a_database_that_cannot_hold_every_script_is_refused(postgres_server):
    with (
        scratch_database(postgres_server, "TEMPLATE template0 LOCALE 'C' ENCODING LATIN1") as url,
        pytest.raises(StorageError, match="LATIN1"),
    ):
        Database(url).migrate()


def test_a_failed_transaction_leaves_nothing(database):
    with pytest.raises(ZeroDivisionError), database.write() as connection:
        upsert(connection, facts, [{"name": "a", "value": "1"}])
        raise ZeroDivisionError
    with database.read() as connection:
        assert connection.execute(select(facts)).all() == []


def test_an_upsert_replaces_or_leaves_alone(database):
    with database.write() as connection:
        upsert(connection, facts, [{"name": "a", "value": "1"}, {"name": "b", "value": "1"}])
        upsert(connection, facts, [{"name": "a", "value": "2"}])
        upsert(connection, facts, [{"name": "b", "value": "2"}], update=())
        assert dict(connection.execute(select(facts)).all()) == {"a": "2", "b": "1"}


def test_rows_written_in_bulk_are_the_same_as_any_other(database):
    at = datetime(2027, 1, 1, 5, 30, tzinfo=timezone(timedelta(hours=5, minutes=30)))
    with database.write() as connection:
        bulk.append(connection, tombstones, ("key", "at"), [(b"\0\\x", at)])
        upsert(connection, tombstones, [{"key": b"b", "at": at}])
        rows = connection.execute(select(tombstones).where(tombstones.c.at == at)).all()
        for keys in ([], [b"\0\\x"], [b"b", b"\0\\x"]):
            chosen = select(tombstones.c.key).where(bulk.among(connection, tombstones.c.key, keys))
            assert set(connection.scalars(chosen)) == set(keys)
    assert dict(rows) == {b"\0\\x": at, b"b": at}
    assert {row.at.tzinfo for row in rows} == {UTC}


def test_a_query_takes_more_keys_than_a_statement_has_room_for_values(database):
    keys = [number.to_bytes(16) for number in range(260_000)]  # Debian's SQLite takes 250,000
    with database.write() as connection:
        upsert(connection, tombstones, [{"key": keys[-1], "at": datetime.now(UTC)}])
        found = select(tombstones.c.key).where(bulk.among(connection, tombstones.c.key, keys))
        assert connection.scalars(found).all() == keys[-1:]


def test_many_threads_can_write(database):
    def write(number):
        database.persist(lambda c: upsert(c, facts, [{"name": str(number), "value": ""}]), threading.Event())

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(40)))
    with database.read() as connection:
        assert len(connection.execute(select(facts)).all()) == 40
