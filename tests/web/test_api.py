import json
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta
from itertools import accumulate

import pytest
from prometheus_client import REGISTRY
from servers import wait_for

from tocsin.core.post import now
from tocsin.storage import liveness, users
from tocsin.storage.database import Unavailable
from tocsin.storage.sources import SourceStore


@contextmanager
def live(client, **options):
    """Gives a function that reads on to the next event of a name, and gives None if the stream ends."""
    with client.stream("GET", "/api/live", **options) as response:
        lines = response.iter_lines()

        def read(name):
            if f"event: {name}" in lines:
                return json.loads(next(lines).removeprefix("data: "))
            return None

        read("changes")  # where it starts from
        yield read


def texts(incidents):
    return [incident["post"]["text"] for incident in incidents]


def troubles(client):
    return [trouble["about"] for trouble in client.get("/api/status").json()["troubles"]]


def test_a_reader_that_comes_back_has_missed_nothing(database, site):
    client = site.client("amal")
    site.post("help at the first house")
    cursor = client.get("/api/incidents").json()["cursor"]
    with live(client, params={"cursor": cursor, "status": "open"}) as read:
        site.post("help at the second house")
        changes = read("changes")
        assert texts(changes["changed"]) == ["help at the second house"]
    site.stop()
    site.post("trapped at the third house")
    site.start()
    site.client("omar").post("/api/incidents/1/resolve").raise_for_status()
    resumed = {
        "params": {"cursor": cursor, "status": "open"},
        "headers": {"Last-Event-ID": str(changes["cursor"])},
    }
    with live(client, **resumed) as read:
        changes = read("changes")
    assert (texts(changes["changed"]), changes["gone"]) == (["trapped at the third house"], [1])


def test_a_cursor_from_another_database_is_told_to_reload(site):
    with live(site.client("amal"), params={"cursor": 10**9}) as read:
        assert read("changes")["reset"]


def test_the_alarm_ignores_the_filter(site):
    with live(site.client("amal"), params={"need": "shelter"}) as read:
        site.post("help", "trapped")
        assert texts(read("alarm")) == ["trapped"]


def test_a_stream_ends_when_its_user_is_removed(site):
    with live(site.client("amal")) as read:
        with site.database.write() as connection:
            users.remove(connection, "amal")
        assert read("alarm") is None


def test_the_status_names_a_silent_source_and_a_missing_worker(site):
    client = site.client("root", "admin")
    wait_for(lambda: client.get("/api/status").json()["listening"])
    assert troubles(client) == []
    site.beat(heard_at=now() - timedelta(minutes=5))
    with site.database.write() as connection:
        liveness.leave(connection, "worker-1")
    wait_for(lambda: troubles(client) == ["worker", "source"])
    client.post("/api/sources/retire", json={"name": "bluesky"}).raise_for_status()
    wait_for(lambda: troubles(client) == ["worker"])


def test_gauges_follow_the_queue_and_vanish_with_the_database(site, monkeypatch):
    def waiting():
        return REGISTRY.get_sample_value("tocsin_incidents", {"level": "3", "status": "open"})

    def away(*_, **__):
        raise Unavailable("The database is away.")

    site.post("trapped at 1 Mill Lane", "trapped at 2 Mill Lane")
    wait_for(lambda: waiting() == 2)
    client = site.client("amal")
    with live(client) as read, monkeypatch.context() as patch:
        patch.setattr("tocsin.web.watch.STALE", timedelta(seconds=1))
        patch.setattr(site.database, "read", away)
        wait_for(lambda: waiting() is None)
        wait_for(lambda: [one["about"] for one in read("status")["troubles"]] == ["database"])
        assert client.get("/api/incidents").status_code == 503
    wait_for(lambda: waiting() == 2)


def test_an_idle_claim_expires_with_nobody_looking(open_site):
    site = open_site(DESK__CLAIM_MINUTES=0.001)
    site.post("trapped")
    client = site.client("amal")
    client.post("/api/incidents/1/claim").raise_for_status()
    wait_for(lambda: client.get("/api/incidents/1").json()["history"][-1]["action"] == "expire")


def test_an_export_holds_what_the_filter_shows_in_the_callers_zone(site):
    site.post("trapped درنة", "help elsewhere", "a calm post")
    client = site.client("vera", "viewer")
    answer = client.get("/api/export", params={"level": 3, "zone": "Asia/Colombo"})
    assert answer.content.startswith(b"\xef\xbb\xbf")
    assert ("درنة" in answer.text, "elsewhere" in answer.text, "+05:30" in answer.text) == (True, False, True)
    assert len(client.get("/api/export", params={"of": "posts", "format": "jsonl"}).text.splitlines()) == 3
    assert client.get("/api/export", params={"format": "xlsx"}).content.startswith(b"PK")
    for zone in ("Mars/Olympus", "../x", "Asia", ""):
        assert client.get("/api/export", params={"zone": zone}).status_code == 422


def test_an_admin_sets_keywords_and_erases_a_post(site):
    site.post("trapped at Saffron Lane")
    client = site.client("root", "admin")
    assert client.put("/api/keywords", json={"words": ["سيول", "flood"]}).json()["words"] == ["سيول", "flood"]
    assert SourceStore(site.database).keywords() == ["سيول", "flood"]
    client.delete("/api/posts/1").raise_for_status()
    detail = client.get("/api/incidents/1")
    assert "Saffron" not in detail.text
    assert (detail.json()["incident"]["withdrawn"], detail.json()["incident"]["level"]) == (True, 3)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_schemathesis_finds_no_crash_and_no_undocumented_answer(database, site):
    """On Postgres, which refuses more values than SQLite does. The stream has no end, so it is left out."""
    for number in range(6):
        site.post(
            f"trapped at {number} Mill Lane", f"flood {number}", "محاصرين", lat=7.0, lon=80.0, author="@a"
        )
    checks = "not_a_server_error,ignored_auth,status_code_conformance,content_type_conformance"
    checks += ",response_schema_conformance,negative_data_rejection"
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/openapi.json"),
        *("--header", f"Authorization: {site.client('root', 'admin').headers['Authorization']}"),
        *("--checks", checks, "--exclude-path", "/api/live", "--phases", "fuzzing", "--mode", "all"),
        *(
            "--max-examples",
            "8",
            "--seed",
            "1",
            "--generation-database",
            "none",
            "--suppress-health-check",
            "all",
        ),
        *("--request-timeout", "60"),
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]


def test_the_map_has_its_ground_with_no_internet(open_site):
    site = open_site(DESK__BOUNDS="[79, 5, 82, 10]")
    assert site.client().get("/outlines.json").status_code == 401
    client = site.client("omar")
    answer = client.get("/outlines.json")
    ground = answer.json()

    def box(steps):
        lons, lats = list(accumulate(steps[::2])), list(accumulate(steps[1::2]))
        return [round(edge / 100) for edge in (min(lons), min(lats), max(lons), max(lats))]

    [sri_lanka] = [line for line in ground["land"] if box(line) == [80, 6, 82, 10]]
    assert len(sri_lanka) > 300
    plain = open_site(DESK__BOUNDS="[0, -1, 1, 0]").client("amal").get("/outlines.json").json()  # open sea
    elsewhere = [line for line in plain["land"] if box(line)[0] > 82 or box(line)[2] < 79]
    assert set(map(tuple, elsewhere)) <= set(map(tuple, ground["land"]))
    assert all(abs(edge) <= 180 for line in ground["land"] + ground["borders"] for edge in box(line))
    assert [round(one["lat"]) for one in ground["countries"] if one["name"] == "Sri Lanka"] == [7]
    assert client.get(answer.url, headers={"If-None-Match": answer.headers["ETag"]}).status_code == 304
