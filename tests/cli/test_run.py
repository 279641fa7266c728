"""`run`, `worker`, `dead-letters`, `forget` and `backup`, as processes."""

import json
import re
import signal
import stat
from contextlib import closing

import httpx
import pytest
from fakes import FATAL, POISON
from kafka import KafkaProducer
from servers import free_port, scratch_database, wait_for
from shorthand import drain
from sqlalchemy import MetaData, select

from tocsin.core.post import Post
from tocsin.core.settings import load_settings
from tocsin.storage.database import Database, open_database, sqlite_url
from tocsin.storage.sample import deployed
from tocsin.storage.schema import posts

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
TEXTS = ["We are trapped", "انا محاصر في البيت", "storm warning", "flood photos", "nice day", "need water\0"]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "posts.jsonl"
    path.write_text(
        "".join(json.dumps({"id": f"00{n}", "text": text}) + "\n" for n, text in enumerate(TEXTS))
    )
    return path


def labels(output):
    rows = map(json.loads, output.splitlines())
    names = ("lang", "urgent", "urgency", "level", "needs", "votes", "dialect", "model")
    return {row["id"]: [row[name] for name in names] for row in rows}


def texts(database):
    with database.read() as connection:
        return connection.scalars(select(posts.c.text).order_by(posts.c.pk)).all()


def fill(database, assessor, *posts):
    drain(database, load_settings(), assessor, posts)


def test_both_runners_store_the_labels_that_classify_gives(file, tocsin, request):
    expected = labels(tocsin("classify", file, "--format", "jsonl").stdout)
    assert len(expected) == len(TEXTS)
    assert tocsin("run", file, "--once").stdout == ""
    assert labels(tocsin("export", "--all", "--format", "jsonl").stdout) == expected

    request.getfixturevalue("postgres")
    request.getfixturevalue("kafka")
    tocsin("ingest", file)
    tocsin("worker", "--once")
    assert labels(tocsin("export", "--all", "--format", "jsonl").stdout) == expected


@on_sqlite
def test_run_uses_the_broker_if_there_is_one(database, kafka, file, tocsin):
    assert "Created the topic" in tocsin("run", file, "--once").stderr
    assert len(texts(database)) == len(TEXTS)


def test_the_sample_stays_out_of_the_real_database(database, home, tocsin, file):
    tocsin("run", "sample", "--once")
    assert texts(database) == []
    with closing(Database(sqlite_url(home / "sample" / "tocsin.db"))) as sample:
        assert len(texts(sample)) > 10
    assert "invented" in tocsin("run", "sample", file, "--once", check=False).stderr


def test_with_no_source_the_sample_plays_until_there_are_real_posts(tocsin, file):
    assert "invented sample" in tocsin("run", "--once").stderr
    tocsin("run", file, "--once")
    assert "serves the stored posts" in tocsin("run", "--once").stderr


def test_export_shows_the_sample_until_there_are_real_posts(tocsin, file):
    tocsin("run", "--once")
    done = tocsin("export", "--all", "--format", "jsonl")
    assert "invented sample" in done.stderr
    assert {json.loads(line)["source"] for line in done.stdout.splitlines()} == {"sample"}
    tocsin("ingest", file)
    done = tocsin("export", "--all", "--format", "jsonl")
    assert (done.stdout, done.stderr) == ("", "Posts that wait for a worker may be missing: 6.\n")


def test_a_new_link_signs_in_to_the_sample_that_is_playing(tocsin, spawn, home):
    assert "No posts are in" in tocsin("export").stderr
    process = spawn("run", "--no-browser", "--port", 0)
    wait_for(lambda: "#sign-in=" in process.log.read_text())
    url, secret = tocsin("users", "link").stdout.strip().split("/#sign-in=")
    assert httpx.post(f"{url}/api/session/link", json={"secret": secret}, timeout=60).status_code == 200
    assert not deployed(load_settings())


def test_ingest_needs_only_a_broker_and_other_programs_may_send_plain_posts(kafka, file, tocsin):
    assert "6 posts taken" in tocsin("ingest", file).stderr
    with closing(KafkaProducer(bootstrap_servers=kafka, enable_idempotence=False)) as producer:
        producer.send(load_settings().broker.topic, b'{"id": 7, "text": "bleeding"}').get(60)
    with closing(open_database(load_settings())) as database:
        assert texts(database) == []
    tocsin("worker", "--once")
    stored = labels(tocsin("export", "--all", "--format", "jsonl").stdout)
    assert sorted(stored) == [*(f"00{n}" for n in range(len(TEXTS))), "7"]


def test_a_file_that_cannot_be_written_is_told_in_a_line(tocsin, home):
    (home / "sample" / "lock").mkdir(parents=True)
    done = tocsin("run", "--once", check=False)
    assert (done.returncode, done.stderr) == (1, f"tocsin: Is a directory ({home}/sample/lock).\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_run_serves_the_console_and_stops_cleanly(file, spawn, number):
    metrics, console = free_port(), free_port()
    process = spawn("run", file, "--no-browser", "--port", console, TOCSIN_METRICS_PORT=metrics)
    wait_for(lambda: f":{console}" in process.log.read_text())
    with httpx.Client(base_url=f"http://127.0.0.1:{metrics}", timeout=60) as client:
        wait_for(lambda: re.search(r'assessed_total{level="3",step="model"} 2', client.get("/metrics").text))
        assert client.get("/health").status_code == 200
    process.send_signal(number)
    assert process.wait(60) == 0
    assert not re.search("Traceback|trapped", process.log.read_text())


@on_sqlite
def test_a_worker_that_is_stuck_fails_its_health_check(database, file, tocsin, spawn):
    tocsin("ingest", file)
    port = free_port()
    worker = spawn(
        "worker", FAKE_SECONDS_PER_POST=600, TOCSIN_WORKER__STUCK_SECONDS=1, TOCSIN_METRICS_PORT=port
    )
    wait_for(lambda: "Serving" in worker.log.read_text())
    wait_for(
        lambda: httpx.get(f"http://127.0.0.1:{port}/health", timeout=60).json() == {"failing": ["step 2"]}
    )


def test_a_worker_waits_for_its_database_and_still_stops_when_told(spawn):
    worker = spawn("worker", TOCSIN_DATABASE_URL=f"postgresql://tocsin@127.0.0.1:{free_port()}/tocsin")
    wait_for(lambda: "Waiting for it" in worker.log.read_text())
    worker.terminate()
    assert worker.wait(60) == 0


def test_once_fails_if_the_model_is_broken(tmp_path, tocsin):
    (tmp_path / "posts.txt").write_text(f"{FATAL}\n")
    done = tocsin("run", "posts.txt", "--once", check=False)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "tocsin: The model gives nonsense.")


@on_sqlite
def test_dead_letters_are_listed_replayed_and_dropped(database, assessor, tocsin):
    fill(
        database, assessor, Post(source="x", id="", text="\x1b[2J\x9b"), Post(source="x", id="2", text=POISON)
    )
    listed = [json.loads(line) for line in tocsin("dead-letters", "list").stdout.splitlines()]
    assert [row["reason"] for row in listed] == ["Its id or source is empty.", "The model fails on it."]
    assert not re.search("[\x1b\x9b]", tocsin("dead-letters", "list", "--format", "table").stdout)
    assert "Replayed 1. 1 still" in tocsin("dead-letters", "replay").stderr
    assert "no dead letter 9" in tocsin("dead-letters", "drop", 9, check=False).stderr
    tocsin("dead-letters", "drop", listed[0]["number"])
    assert tocsin("dead-letters", "list").stdout == ""


def test_forget_erases_what_it_is_told_to_and_never_guesses(database, assessor, tocsin):
    sent = [
        Post(source="x", id="1", text="help a"),
        Post(source="file", scope="f", id="1", text="help b"),
        Post(source="x", id="2", text="help c", url="https://x.test/2"),
        Post(source="x", id="3", text="help d", author="Amal"),
    ]
    fill(database, assessor, *sent)
    assert "2 posts have the id" in tocsin("forget", "3", "1", check=False).stderr
    assert "No stored post" in tocsin("forget", "8", check=False).stderr
    assert all(texts(database))
    tocsin("forget", "1", "8", "https://x.test/2", "--source", "x", "--author", "@amal")
    fill(database, assessor, *sent, Post(source="x", id="8", text="help e"))
    assert texts(database) == ["", "help b", "", ""]


def dump(database):
    with database.read() as connection:
        found = MetaData()
        found.reflect(connection)
        return {
            name: sorted(map(repr, connection.execute(select(table)))) for name, table in found.tables.items()
        }


def test_a_backup_restores_to_the_same_rows_and_work_goes_on(
    database, assessor, tocsin, tmp_path, monkeypatch, postgres_server
):
    fill(
        database,
        assessor,
        *(Post(source="x", id=str(n), text=f"{text}\t\\N\n") for n, text in enumerate(TEXTS)),
    )
    tocsin("backup", "copy.zip")
    assert stat.S_IMODE((tmp_path / "copy.zip").stat().st_mode) == 0o600
    assert "exists already" in tocsin("backup", "copy.zip", check=False).stderr
    assert "has posts already" in tocsin("backup", "copy.zip", "--restore", check=False).stderr

    with scratch_database(postgres_server) as url:
        monkeypatch.setenv(
            "TOCSIN_DATABASE_URL", url if database.postgres else sqlite_url(tmp_path / "new.db")
        )
        (tmp_path / "cut.zip").write_bytes((tmp_path / "copy.zip").read_bytes()[:-200])
        assert "damaged" in tocsin("backup", "cut.zip", "--restore", check=False).stderr
        tocsin("backup", "copy.zip", "--restore")
        with closing(open_database(load_settings())) as restored:
            assert dump(restored) == dump(database)
            fill(restored, assessor, Post(source="x", id="new", text="bleeding"))
            assert texts(restored)[-1] == "bleeding"
