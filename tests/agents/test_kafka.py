"""Real workers on a real broker and Postgres."""

import re
import signal
import threading
from contextlib import closing

import httpx
import pytest
from fakes import FATAL
from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import ConfigResource
from kafka.errors import MessageSizeTooLargeError
from servers import free_port, wait_for
from sqlalchemy import func, select

from tocsin.agents import faust_app, kafka_runner
from tocsin.agents.broker import client_options
from tocsin.agents.inbox import open_inbox
from tocsin.agents.ledger import Ledger
from tocsin.agents.worker import Worker
from tocsin.core import record
from tocsin.core.errors import SettingsError
from tocsin.core.handover import Stopped
from tocsin.core.post import Post
from tocsin.core.service import Service
from tocsin.core.settings import load_settings
from tocsin.storage.database import open_database
from tocsin.storage.schema import dead_letters, pending, posts, workers

on_postgres = pytest.mark.parametrize("database", ["postgres"], indirect=True)
TEXTS = ("nice day", "flood news", "a warning", "plain words")


@pytest.fixture
def inbox(kafka):
    with open_inbox(load_settings(), threading.Event()) as inbox:
        yield inbox


@pytest.fixture
def produce(inbox, kafka):
    """Sends raw values, as another system would."""
    assert inbox.destination
    with closing(KafkaProducer(bootstrap_servers=kafka, enable_idempotence=False)) as producer:
        topic = load_settings().broker.topic
        yield lambda value: producer.send(topic, value, key=b"\xff", partition=0).get(60)


def made(numbers):
    return [
        Post(source="x", id=str(n), text=f"{'help' if n % 200 == 0 else TEXTS[n % 4]} {n}") for n in numbers
    ]


def count(database, table, *where):
    with database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table).where(*where))


def metric(process, name):
    address = wait_for(lambda: re.search(r"http://\S+/metrics", process.log.read_text()))[0]
    found = re.search(rf"^{name} (\S+)", httpx.get(address, timeout=60).text, re.MULTILINE)
    return float(found[1])


@on_postgres
def test_unreadable_records_go_to_dead_letters_and_the_rest_go_on(database, inbox, produce, spawn):
    for value in (b"\xff\xfe", None, b"[1,%b]" % record.encode(made([1])[0]), b'{"v":2}'):
        produce(value)
    inbox.put(made(range(100)) * 2)
    worker = spawn("worker")
    wait_for(lambda: count(database, posts, posts.c.level >= 0) == 100 and count(database, dead_letters) == 4)
    wait_for(lambda: metric(worker, "tocsin_dead_letters_kept") == 4)
    assert metric(worker, "tocsin_posts_stored_total") == 100
    assert count(database, workers) == 1

    worker.send_signal(signal.SIGTERM)
    assert worker.wait(60) == 0
    assert count(database, workers) == 0
    assert "Traceback" not in worker.log.read_text()
    with closing(Ledger(load_settings(), threading.Event())) as ledger:
        assert ledger.lag(ledger.ends()) == 0


@on_postgres
def test_every_post_is_stored_once_though_the_worker_is_killed_in_mid_batch(
    database, inbox, spawn, monkeypatch
):
    monkeypatch.setenv("TOCSIN_BROKER__SESSION_SECONDS", "3")
    monkeypatch.setenv("TOCSIN_WORKER__LEASE_SECONDS", "2")
    total, cut_short = 0, 0
    for _ in range(4):
        inbox.put(made(range(total, total := total + 6000)))
        before = count(database, posts)
        worker = spawn("worker", FAKE_SECONDS_PER_POST=0.002)
        wait_for(lambda: count(database, posts) > before and count(database, pending, pending.c.lease > 0))  # noqa: B023
        worker.kill()
        worker.wait()
        cut_short += count(database, posts) < total
    assert cut_short

    assert spawn("worker", "--once").wait(180) == 0
    with database.read() as connection:
        stored = connection.execute(select(posts.c.id, posts.c.model)).all()
    assert sorted(stored) == sorted((str(n), "fake-1") for n in range(total))
    assert count(database, pending) == count(database, dead_letters) == 0


@on_postgres
def test_two_workers_share_the_partitions_and_one_takes_over_from_the_other(database, inbox, spawn):
    first, second = spawn("worker"), spawn("worker")
    sent = 0

    def both_have_stored():
        nonlocal sent
        inbox.put(made([sent := sent + 1]))
        return all(metric(worker, "tocsin_posts_stored_total") for worker in (first, second))

    wait_for(both_have_stored)
    first.send_signal(signal.SIGINT)
    for _ in range(8):
        inbox.put(made([sent := sent + 1]))
    assert first.wait(60) == 0
    wait_for(lambda: count(database, posts, posts.c.level >= 0) == sent)


def test_a_worker_whose_faust_has_stalled_joins_again(kafka, inbox, assessor, monkeypatch):
    monkeypatch.setenv("TOCSIN_BROKER__SESSION_SECONDS", "3")
    monkeypatch.setattr(kafka_runner, "STALL_SECONDS", 3)
    apps, build = [], faust_app.build

    def first_one_is_deaf(settings, store):
        apps.append(build(settings, store if apps else lambda messages: False))
        return apps[-1]

    monkeypatch.setattr(faust_app, "build", first_one_is_deaf)
    inbox.put(made(range(10)))
    with Service(load_settings(), "worker") as service:
        database = service.closing(open_database(load_settings()))
        Worker(load_settings(), database, lambda: assessor, service).start()
        wait_for(lambda: count(database, posts) == 10)
    assert len(apps) > 1


@on_postgres
def test_a_broken_model_stops_the_worker_and_nothing_is_lost(database, inbox, spawn):
    inbox.put([Post(source="x", id="1", text=FATAL)])
    worker = spawn("worker")
    assert worker.wait(120) == 1
    assert "tocsin: The model gives nonsense." in worker.log.read_text()
    assert (count(database, pending), count(database, dead_letters)) == (1, 0)


def test_a_record_that_was_passed_over_is_read_before_a_later_one_is_acknowledged(produce):
    for number in range(4):
        produce(b"%d" % number)
    with closing(Ledger(load_settings(), threading.Event())) as ledger:
        assert list(ledger.missed(0, 3, known=1)) == [(1, b"1"), (2, b"2")]
        assert list(ledger.missed(0, 1, known=None)) == [(0, b"0")]
        assert list(ledger.missed(0, 3, known=3)) == []
        assert ledger.lag(ledger.ends()) == 4


def test_a_new_topic_states_how_long_it_keeps_a_record(inbox):
    inbox.put(made([1]))
    topic = load_settings().broker.topic
    with closing(KafkaAdminClient(**client_options(load_settings()))) as admin:
        configs = admin.describe_configs([ConfigResource("TOPIC", topic)])["topic"][topic]
    hours = (int(configs["retention.ms"]["value"]) + int(configs["segment.ms"]["value"])) / 3_600_000
    assert hours < 24


def test_the_broker_refuses_an_absurd_record_that_is_small_when_compressed(inbox, kafka):
    assert inbox.destination
    options = {
        "compression_type": "gzip",
        "max_request_size": 1 << 26,
        "enable_idempotence": False,
        "retries": 0,
    }
    with (
        closing(KafkaProducer(bootstrap_servers=kafka, **options)) as producer,
        pytest.raises(MessageSizeTooLargeError),
    ):
        producer.send(load_settings().broker.topic, b" " * 5_000_000).get(60)


def test_the_broker_takes_the_largest_record(inbox):
    inbox.put([Post(source="x", id="1", text="x" * 3_000_000)])
    with closing(Ledger(load_settings(), threading.Event())) as ledger:
        assert ledger.lag(ledger.ends()) == 1


def test_nothing_is_accepted_and_nothing_is_left_behind_while_the_broker_is_away(monkeypatch):
    monkeypatch.setenv("TOCSIN_KAFKA", f"127.0.0.1:{free_port()}")
    stop = threading.Event()
    stop.set()
    threads = set(threading.enumerate())
    with pytest.raises(Stopped), open_inbox(load_settings(), stop) as inbox:
        inbox.put(made([1]))
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize("address", ["broker", "kafka://broker:9092", "broker:port", ","])
def test_a_wrong_broker_address_is_named(monkeypatch, address):
    monkeypatch.setenv("TOCSIN_KAFKA", address)
    with pytest.raises(SettingsError, match="host:port"):
        client_options(load_settings())
