import json
from contextlib import closing
from datetime import timedelta

import pytest
from servers import wait_for
from source_servers import CLOSE, CUT, STALL, TOKEN, Mastodon, stamp

from tocsin.core.post import Deletion, now
from tocsin.ingest import sockets


def status(id, content="<p>#flood</p>", **more):
    fields = {"id": str(id), "content": content, "account": {"acct": "amal@relief.example"}, "language": "en"}
    return fields | {"created_at": stamp(), "url": f"https://relief.example/@amal/{id}"} | more


def event(payload, kind="update", stream=("hashtag", "flood")):
    return {"stream": stream, "event": kind, "payload": payload if kind == "delete" else json.dumps(payload)}


@pytest.fixture
def server():
    with closing(Mastodon()) as server:
        yield server


@pytest.fixture
def watch(start, server):
    def watch(*keywords, **settings):
        return start(
            "mastodon", {"keywords": keywords, "mastodon": {"url": server.url, "token": TOKEN} | settings}
        )

    return watch


def test_html_becomes_text_with_its_warning_and_whole_links(server, watch):
    html = (
        '<p>Food &amp; water<br />at <a href="https://m.example/a/b"><span class="invisible">https://</span>'
        '<span class="ellipsis">m.example/a</span><span class="invisible">/b</span></a></p>'
        "<p>#<span>flood</span></p>"
    )
    server.stream.scripts = [
        [event(status(5, html, spoiler_text="Help", media_attachments=[{"url": "https://m/1"}]))]
    ]
    [post] = watch("#Flood").until(1).posts
    assert post.text == "Help\n\nFood & water\nat https://m.example/a/b\n\n#flood"
    assert (post.source, post.id, post.author) == ("mastodon", "5", "amal@relief.example")
    assert (post.url, post.media) == ("https://relief.example/@amal/5", ("https://m/1",))


def test_subscriptions_follow_the_keywords(server, watch, state):
    def tags():
        return [message["tag"] for message in server.stream.received if message["stream"] == "hashtag"]

    watch("#Flood", "ශ්\u200dරී ලංකා")
    wait_for(lambda: tags() == ["flood", "ශ්රීලංකා"])
    state.set_keywords(["quake"])
    wait_for(lambda: tags() == ["quake"])


def test_the_public_timeline_is_filtered_by_keywords(server, watch):
    server.stream.scripts = [
        [event(status(n, text), stream=["public"]) for n, text in enumerate(["cats", "floods"])]
    ]
    assert watch("flood", timeline="public").until(1).texts == ["floods"]
    wait_for(lambda: {"type": "subscribe", "stream": "public"} in server.stream.received)


def test_edits_and_deletions_of_posts_taken_are_passed_on(server, watch):
    edited = event(status(5, "safe now", edited_at=stamp()), "status.update")
    server.stream.scripts = [[event(status(5)), "{", edited, event("4", "delete"), event("5", "delete")]]
    run = watch("flood").until(3)
    post, edit, deletion = run.messages
    assert (edit.post.text, run.outlet.rejected) == ("safe now", 1)
    assert deletion == Deletion(source="mastodon", scope=post.scope, id="5")


@pytest.mark.parametrize(
    "ending", [CLOSE, CUT, STALL, None], ids=["close", "half-a-frame", "stall", "restart"]
)
def test_what_was_missed_is_fetched_page_by_page_but_not_what_came_before(server, watch, ending, monkeypatch):
    monkeypatch.setattr(sockets, "STALL_SECONDS", 2.0 if ending is STALL else 60)
    server.statuses = [status(1)]
    server.stream.scripts = [[event(status(2))]]
    run = watch("flood").until(1)
    server.statuses += [status(n) for n in range(2, 100)]
    reset = {"X-RateLimit-Reset": stamp(now() + timedelta(seconds=300))}
    server.refusals = [(503, b""), (429, {}, reset)]
    if ending:
        server.stream.live.put(ending)
    else:
        run.stopped()
        run = watch("flood")
    expected = list(range(2 if ending else 3, 100))
    assert [int(post.id) for post in run.until(len(expected)).posts] == expected
    assert run.waits[0] == 5 and 200 < run.waits[1] <= 300


def test_a_quiet_stream_that_answers_pings_is_kept(server, watch, monkeypatch):
    monkeypatch.setattr(sockets, "STALL_SECONDS", 2.0)
    run = watch("flood")
    wait_for(lambda: server.stream.received and run.outlet.heard_at)
    heard = run.outlet.heard_at
    wait_for(lambda: run.outlet.heard_at > heard + 1.5)
    assert len(server.stream.connections) == 1


@pytest.mark.parametrize(
    "script", [401, 402, [{"error": "Access token does not have the required scopes", "status": 401}]]
)
def test_a_bad_token_stops_it(server, watch, script):
    server.stream.scripts = [script]
    error = watch("flood").finished().error
    assert "sources.mastodon.token" in error and TOKEN not in error
