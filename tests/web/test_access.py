import logging
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from prometheus_client import generate_latest

from tocsin.core.errors import InputError, SettingsError
from tocsin.core.post import now
from tocsin.core.settings import load_settings
from tocsin.core.settings.console import ConsoleSettings
from tocsin.storage import users
from tocsin.web import address
from tocsin.web.access import accounts, attempts, credentials

PASSWORD = "correct horse battery"


def operations(site):
    paths = site.client("root", "admin").get("/api/openapi.json").json()["paths"]
    return [(method, re.sub(r"{\w+}", "1", path)) for path, methods in paths.items() for method in methods]


def sign_in(client, name="amal", password=PASSWORD, **options):
    return client.post("/api/session", json={"name": name, "password": password}, **options)


def test_nothing_is_readable_without_signing_in(site):
    site.post("trapped at 4 Mill Lane")
    stranger = site.client()
    guarded = [
        one
        for one in operations(site)
        if one not in {("post", "/api/session"), ("post", "/api/session/link")}
    ]
    assert len(guarded) > 30
    for method, path in [*guarded, ("get", "/api/openapi.json")]:
        assert stranger.request(method, path).status_code == 401, path
    assert stranger.get("/api/incidents", headers={"Authorization": "Bearer made-up"}).status_code == 401
    assert "Mill Lane" not in stranger.get("/").text


def test_a_viewer_changes_nothing_and_an_operator_is_no_admin(site):
    site.post("trapped")
    viewer, operator = site.client("vera", "viewer"), site.client("omar")
    for method, path in operations(site):
        if method != "get" and not path.startswith("/api/session"):
            assert viewer.request(method, path).status_code == 403, path
    assert viewer.get("/api/incidents").status_code == 200
    assert operator.put("/api/keywords", json={"words": []}).status_code == 403
    assert operator.delete("/api/posts/1").status_code == 403
    assert operator.post("/api/sources/retire", json={"name": "bluesky"}).status_code == 403
    assert operator.post("/api/incidents/1/release", json={"force": True}).status_code == 403


def test_a_password_opens_a_session_until_sign_out(site):
    accounts.add(site.database, "Amal", "operator", PASSWORD)
    browser = site.client()
    assert sign_in(browser, password="wrong").json() == sign_in(browser, name="nobody").json()
    answer = sign_in(browser, name="Amal ")
    assert answer.json() == {"name": "amal", "role": "operator"}
    assert all(
        "HttpOnly" in one and "SameSite=strict" in one for one in answer.headers.get_list("set-cookie")
    )
    stolen = site.client(cookies=dict(browser.cookies))
    assert stolen.get("/api/session").status_code == 200
    browser.delete("/api/session")
    assert stolen.get("/api/session").status_code == 401


def test_a_user_with_no_password_cannot_be_signed_in_with_one(site):
    accounts.owner(site.database)
    assert sign_in(site.client(), "owner", "").status_code == 401


def test_a_link_signs_in_once_and_is_no_token(site):
    secret = site.console.sign_in_link().partition("=")[2]
    assert site.client().get("/api/session", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(
            lambda one: one.post("/api/session/link", json={"secret": secret}),
            [site.client() for _ in range(4)],
        )
    assert sorted(answer.status_code for answer in answers) == [200, 401, 401, 401]


def test_secrets_expire_and_are_stored_only_as_digests(database):
    accounts.add(database, "amal", "viewer", PASSWORD)
    token = credentials.issue(database, "token", "amal", None)
    assert credentials.holder(database, "token", token).name == "amal"
    assert credentials.redeem(database, credentials.issue(database, "link", "amal", timedelta(0))) is None
    with database.read() as connection:
        stored = repr(
            [connection.execute(table.select()).all() for table in (users.users, users.credentials)]
        )
    assert "$argon2id$" in stored
    assert PASSWORD not in stored
    assert token not in stored
    with database.write() as connection:
        users.remove(connection, "amal")
    accounts.add(database, "amal", "admin")
    assert credentials.holder(database, "token", token) is None


def test_use_keeps_a_session_alive_and_a_new_password_ends_it(database):
    accounts.add(database, "amal", "viewer", PASSWORD)
    session = credentials.issue(database, "session", "amal", timedelta(minutes=5))
    assert credentials.resume(database, session, timedelta(hours=24))
    with database.read() as connection:
        assert connection.execute(users.credentials.select()).one().expires_at > now() + timedelta(hours=23)
    accounts.set_password(database, "amal", "another long one")
    assert credentials.resume(database, session, timedelta(hours=24)) is None


def test_names_are_in_any_script_and_passwords_are_not_short(site):
    assert accounts.add(site.database, "ශ්‍රියා", "viewer") == "ශ්‍රියා"
    for name, password in [("two words", None), ("a\u202eb", None), ("", None), ("amal", "short")]:
        with pytest.raises(InputError):
            accounts.add(site.database, name, "viewer", password)


def test_guessing_is_limited_but_does_not_lock_out_a_known_browser(site):
    accounts.add(site.database, "amal", "operator", PASSWORD)
    hers, stranger = site.client(), site.client()
    sign_in(hers)
    hers.delete("/api/session")

    def guess(number):
        return sign_in(
            stranger, password="guess", headers={"X-Forwarded-For": f"192.0.2.{number}"}
        ).status_code

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(guess, range(12))) == [401] * 5 + [429] * 7
    refusal = sign_in(stranger)
    assert (refusal.status_code, int(refusal.headers["Retry-After"]) > 0) == (429, True)
    assert sign_in(hers).status_code == 200
    assert stranger.post(
        "/api/session/link", json={"secret": credentials.issue(site.database, "link", "amal", None)}
    ).is_success


def test_guesses_are_counted_by_name_and_by_address_for_a_quarter_of_an_hour():
    clock = [0.0]
    limits = attempts.Attempts(lambda: clock[0])

    def allowed(pairs):
        return sum(limits.take(attempts.allowances(name, place, None)) == 0 for name, place in pairs)

    assert allowed(("amal", f"192.0.2.{number}") for number in range(99)) == attempts.PER_NAME
    assert allowed((f"user{number}", f"2001:db8::{number}") for number in range(99)) == attempts.PER_ADDRESS
    assert allowed([("omar", "192.0.2.200")]) == 1
    clock[0] += attempts.WINDOW_SECONDS
    assert allowed([("amal", "192.0.2.1")]) == 1


def test_only_known_host_names_are_answered(open_site):
    site = open_site(CONSOLE__ALLOWED_HOSTS='["desk.example"]')
    client = site.client("amal")
    for host in ("localhost:9", "[::1]:8470", "DESK.example"):
        assert client.get("/api/session", headers={"Host": host}).status_code == 200, host
    for host in ("rebound.example", "localhost.rebound.example", "a@localhost", "localhost:x", "localhost/a"):
        assert client.get("/", headers={"Host": host}).status_code == 400, host


def test_another_sites_page_is_refused(site):
    site.post("trapped")
    client = site.client("amal")
    for headers in (
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:9"},
    ):
        assert client.post("/api/incidents/1/dismiss", headers=headers).status_code == 403
        assert client.get("/api/export", headers=headers).status_code == 403
    assert client.get("/?incident=1", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200
    assert client.post("/api/incidents/1/claim", headers={"Origin": site.url}).status_code == 200


def test_the_content_policy_is_strict_and_answers_are_not_cached(site):
    client = site.client("amal")
    policy = client.get("/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'; script-src 'self';")
    assert not re.search(r"unsafe|http|\*|data:", policy)
    assert client.get("/api/incidents").headers["Cache-Control"] == "no-store"


def test_huge_deep_or_malformed_bodies_are_refused(site):
    client, json = site.client(), {"Content-Type": "application/json"}
    assert client.post("/api/session", content=b" " * 600_000, headers=json).status_code == 413
    assert client.post("/api/session", content=iter([b" " * 600_000]), headers=json).status_code == 413
    for body in (
        b"[" * 200_000,
        b"\xff",
        rb'{"name": "\ud800", "password": "hunter2", "\ud800": 1}',
        rb'{"name": "a\u0000"}',
    ):
        answer = client.post("/api/session", content=body, headers=json)
        assert answer.status_code in (400, 422)
        assert "hunter2" not in answer.text


def test_logs_and_metrics_hold_no_post_text(site, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "uvicorn")
    site.post("trapped at Saffron Lane")
    client = site.client("amal")
    assert client.get("/api/incidents", params={"q": "Saffron"}).json()["items"]
    client.get("/api/Saffron")

    def fail(*_):
        raise ValueError("Saffron")

    monkeypatch.setattr("tocsin.storage.desk.feed.detail", fail)
    answer = client.get("/api/incidents/1")
    logged = " ".join(record.getMessage() for record in caplog.records if not record.name.startswith("httpx"))
    assert answer.status_code == 500
    assert "ValueError" in logged
    assert "Saffron" not in logged + answer.text + generate_latest().decode()
    assert 'route="/incidents/{id}"' in generate_latest().decode()


def test_a_busy_default_port_is_passed_over_and_a_chosen_one_is_an_error(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(address, "DEFAULT_PORT", port)
        with address.listen(ConsoleSettings()) as listener:
            assert listener.getsockname()[1] != port
        with pytest.raises(SettingsError, match=f"Port {port} is in use"):
            address.listen(ConsoleSettings(port=port))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("URL", "desk.example"),
        ("URL", "https://desk.example/tocsin"),
        ("TILES", "https://a; script-src */{z}/{x}/{y}"),
        ("KEY", "k.pem"),
    ],
)
def test_wrong_console_settings_are_named(monkeypatch, name, value):
    monkeypatch.setenv(f"TOCSIN_CONSOLE__{name}", value)
    with pytest.raises(SettingsError, match="console"):
        load_settings()
