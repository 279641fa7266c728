import threading

import httpx
import pytest
from servers import wait_for
from source_servers import TOKEN

from tocsin.core.errors import SettingsError
from tocsin.ingest import endpoint


@pytest.fixture
def serve(start):
    with httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as client:

        def serve(**settings):
            run = start("http", {"http": {"token": TOKEN, "port": 0} | settings})
            url = wait_for(lambda: run.outlet.about).split()[-1]
            return run, lambda **request: client.post(url, **request)

        yield serve


@pytest.mark.parametrize("token", [None, "short"])
def test_there_is_no_endpoint_without_a_long_token(start, token):
    with pytest.raises(SettingsError, match="TOCSIN_SOURCES__HTTP__TOKEN"):
        start("http", {"http": {"token": token}})


def test_only_a_sender_with_the_token_is_heard(serve):
    run, send = serve()
    for shown in ("", "Bearer", "Bearer wrong", "Basic !!", f"Digest {TOKEN}"):
        assert send(json={"text": "no"}, headers={"Authorization": shown}).status_code == 401
    assert send(json={"text": "basic"}, auth=("gateway", TOKEN)).status_code == 200
    assert (
        send(json={"text": "url"}, headers={"Authorization": ""}, params={"token": TOKEN}).status_code == 200
    )
    assert run.texts == ["basic", "url"]


@pytest.mark.parametrize(
    "sent",
    [
        {"json": [{"text": "a"}, {"message": "ب"}]},
        {"json": {"posts": [{"text": "a"}, {"text": "ب"}]}},
        {"content": '{"text": "a"}\n{"text": "ب"}', "headers": {"Content-Type": "application/x-ndjson"}},
        {"content": '["a", "ب"]', "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"data": {"text": ["a", "ب"], "from": "+447700900123"}},
    ],
)
def test_many_posts_in_each_form(serve, sent):
    run, send = serve()
    assert send(**sent).json() == {"accepted": 2, "rejected": [], "warnings": []}
    assert run.texts == ["a", "ب"] and all(post.direct for post in run.posts)


def test_a_gateways_retry_is_the_same_post_but_the_same_words_with_no_id_are_not(serve):
    run, send = serve()
    sms = {
        "MessageSid": "SM" + "0" * 32,
        "AccountSid": "AC1",
        "From": "+447700900123",
        "Body": "help",
        "Latitude": "6.9",
        "Longitude": "79.9",
    }
    assert [send(data=sms).text for _ in range(2)] == ["<Response/>"] * 2
    for _ in range(2):
        send(data={"text": "help"})
    assert len({(post.scope, post.id) for post in run.posts}) == 3
    assert (run.posts[0].author, run.posts[0].lat) == ("+447700900123", 6.9)


def test_a_bad_post_is_named_and_the_rest_are_taken(serve):
    run, send = serve()
    reply = send(json=[{"text": "a", "time": "01/02/2027"}, {"words": "b"}, {"text": "c" * 100_001}])
    assert reply.status_code == 207 and run.texts == ["a"]
    assert [rejected["post"] for rejected in reply.json()["rejected"]] == [2, 3]
    assert "day or the month" in reply.json()["warnings"][0]["reason"]


def test_success_comes_only_once_the_post_is_durable(serve, monkeypatch):
    run, send = serve()
    run.open.clear()
    replies = []
    sender = threading.Thread(target=lambda: replies.append(send(json={"text": "a"}).status_code))
    sender.start()
    sender.join(0.5)
    assert not replies
    run.open.set()
    sender.join(60)
    assert replies == [200]
    run.open.clear()
    monkeypatch.setattr(endpoint, "PATIENCE_SECONDS", 0.5)
    late = send(json={"text": "b"})
    assert (late.status_code, late.headers["Retry-After"], run.texts) == (503, "5", ["a"])


def test_what_is_past_a_limit_or_unreadable_is_refused(serve):
    run, send = serve()
    assert send(content=b" " * 30_000_000).status_code == 413
    assert send(content=iter([b" " * 1_000_000] * 30)).status_code == 413
    assert send(json=["a"] * 10_001).status_code == 413
    assert "nested too deeply" in send(content=b'{"a":' * 100_000).text
    for body in (b"", b"\xff\xfe", b'{"text": ', b"plain words"):
        assert send(content=body).status_code == 400
    assert not run.messages


def test_a_sender_past_the_rate_is_told_to_wait(serve):
    run, send = serve(posts_per_second=1)
    assert send(json=["a"] * 500).status_code == 200
    assert send(json=["b"]).status_code == 429 and len(run.posts) == 500
