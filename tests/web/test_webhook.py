import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from receiver import receiver
from servers import free_port, wait_for
from shorthand import drain
from sqlalchemy import func, select, update

from tocsin.core.errors import SettingsError
from tocsin.core.post import Deletion, Post, now
from tocsin.core.settings import load_settings
from tocsin.core.settings.alerts import AlertSettings
from tocsin.storage import alerts
from tocsin.storage.desk import actions
from tocsin.storage.desk.desk import Desk
from tocsin.storage.desk.tables import incidents
from tocsin.triage.reader import Reader
from tocsin.web.webhook import PER_CALL, Alarm

CONSOLE = "https://console.example.org"
sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


@pytest.fixture
def hook():
    with receiver() as server:
        yield server


@pytest.fixture
def send(database, assessor):
    def send(*texts):
        drain(database, load_settings(), assessor, [Post(source="sms", id=text, text=text) for text in texts])

    return send


@pytest.fixture
def ring(database, hook):
    """Each call is by a new process's alarm, and gives the incidents of the call that it made."""

    def ring(**settings):
        settings = {"webhook": f"{hook.url}/s3cret", "unclaimed_minutes": 0} | settings
        before = len(hook.calls)
        Alarm(AlertSettings(**settings), database, CONSOLE, threading.Event()).ring()
        return [item for call in hook.calls[before:] for item in call.body["incidents"]]

    return ring


@pytest.fixture
def desk(database):
    settings = load_settings().desk
    return Desk(database, Reader(settings), settings)


def ids(items):
    return [item["id"] for item in items]


def test_an_incident_is_told_once_it_has_waited_and_never_again(database, send, ring):
    send("trapped at 12 Mill Lane", "we need help with sandbags", "storm warning")
    assert ring(unclaimed_minutes=5) == []
    with database.write() as connection:
        connection.execute(update(incidents).values(raised_at=now() - timedelta(minutes=6)))
    (item,) = ring(unclaimed_minutes=5)
    assert (item["level"], item["needs"], item["url"]) == (3, ["rescue"], f"{CONSOLE}/?incident={item['id']}")
    assert item["waited_seconds"] >= 360
    assert ring() == []


@sqlite
def test_no_text_leaves_unless_it_is_asked_for(send, ring, hook):
    send("trapped at 12 Mill Lane, call 0915550123")
    ring(token="t0ken")
    assert not any(word in json.dumps(hook.calls[0].body) for word in ("trapped", "Mill", "0915550123"))
    assert hook.calls[0].headers["Authorization"] == "Bearer t0ken"
    send("<!channel> bleeding at the school")
    assert ring(include_text=True)[0]["text"] == "<!channel> bleeding at the school"
    assert "channel" not in hook.calls[1].body["text"]


@sqlite
def test_a_withdrawn_posts_text_is_not_sent(database, assessor, send, ring):
    send("trapped at 12 Mill Lane")
    drain(database, load_settings(), assessor, [Deletion(source="sms", id="trapped at 12 Mill Lane")])
    assert [item["text"] for item in ring(include_text=True)] == [""]


def test_a_claim_holds_it_back_and_a_reopening_is_told_anew(send, ring, desk):
    send("trapped at 12 Mill Lane")
    actions.claim(desk, 1, "amal")
    assert ring() == []
    actions.release(desk, 1, "amal")
    assert ids(ring()) == [1]
    actions.resolve(desk, 1, "amal")
    actions.reopen(desk, 1, "amal")
    assert ids(ring()) == [1]


def test_a_call_is_tried_until_it_is_accepted_and_its_address_is_never_logged(send, ring, hook, caplog):
    caplog.set_level(logging.INFO, "tocsin")
    send("trapped at 12 Mill Lane")
    ring(webhook=f"http://127.0.0.1:{free_port()}/s3cret")
    hook.statuses = [500, 429, 302]
    assert [ids(ring()) for _ in range(5)] == [[1], [1], [1], [1], []]
    assert {call.path for call in hook.calls} == {"/s3cret"}
    assert "ConnectError" in caplog.text and "answers 500" in caplog.text and "s3cret" not in caplog.text


def test_what_a_dead_console_held_is_told_when_its_lease_ends(database, send, ring):
    send("trapped at 12 Mill Lane")
    assert alerts.lease(database, timedelta(0), 10, timedelta(hours=1))
    assert ring() == []
    with database.write() as connection:
        connection.execute(update(alerts.alerts).values(leased_until=now()))
    assert ids(ring()) == [1]


def test_several_consoles_tell_a_surge_once_in_few_calls(send, ring, hook):
    send(*(f"trapped at house {number} on Mill Lane" for number in range(PER_CALL + 10)))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: ring(), range(4)))
    told = [item for call in hook.calls for item in call.body["incidents"]]
    assert (len(hook.calls), sorted(ids(told))) == (2, list(range(1, PER_CALL + 11)))


def test_the_record_goes_with_its_incident(database, send, ring, desk):
    send("trapped at 12 Mill Lane")
    ring()
    with desk.change() as book:
        book.remove([1])
    with database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(alerts.alerts)) == 0


@pytest.mark.parametrize(
    "url", ["hooks.example.org/s3cret", "ftp://h/s3cret", "https://h:s3cret/", "http://h/s3cret\n"]
)
def test_a_wrong_address_is_refused_without_being_repeated(url, monkeypatch):
    monkeypatch.setenv("TOCSIN_ALERTS__WEBHOOK", url)
    with pytest.raises(SettingsError, match=r"alerts\.webhook") as refusal:
        load_settings()
    assert "s3cret" not in str(refusal.value)


@sqlite
@pytest.mark.parametrize("command", [("run", "--no-browser"), ("serve",)], ids=["run", "serve"])
def test_the_command_calls_the_webhook(command, send, spawn, hook):
    send("trapped at 12 Mill Lane")
    spawn(*command, "--port=0", TOCSIN_ALERTS__WEBHOOK=hook.url, TOCSIN_ALERTS__UNCLAIMED_MINUTES=0)
    wait_for(lambda: hook.calls, "the call")
    assert (
        hook.calls[0]
        .body["text"]
        .startswith("Level-3 incident 1 has waited 0 min for a claim: http://127.0.0.1:")
    )
