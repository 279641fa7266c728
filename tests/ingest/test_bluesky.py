import itertools
from contextlib import closing
from datetime import UTC, datetime

import pytest
from servers import wait_for
from source_servers import CLOSE, CUT, STALL, Sockets

from tocsin.core.post import Deletion, Edit
from tocsin.ingest import sockets

clock = itertools.count(1_800_000_000_000_000, 2_000_000)


def event(key, text=None, operation="create", did="did:plc:amal", **record):
    commit = {"rev": "r", "operation": operation, "collection": "app.bsky.feed.post", "rkey": key}
    if text is not None:
        commit["record"] = {"$type": "app.bsky.feed.post", "text": text, **record}
    return {"did": did, "time_us": next(clock), "kind": "commit", "commit": commit}


def uri(key, did="did:plc:amal"):
    return f"at://{did}/app.bsky.feed.post/{key}"


@pytest.fixture
def jetstream():
    with closing(Sockets()) as server:
        yield server


@pytest.fixture
def watch(start, jetstream):
    def watch(*keywords, **options):
        return start("bluesky", {"keywords": keywords, "bluesky": {"url": jetstream.url}}, **options)

    return watch


def test_a_post_keeps_its_author_link_time_and_media(jetstream, watch):
    embed = {"media": {"images": [{"image": {"ref": {"$link": "baf1"}}}]}}
    jetstream.scripts = [
        [event("a", "flood", langs=["en-US"], createdAt="2027-01-02T08:34:05+05:30", embed=embed)]
    ]
    [post] = watch("flood").until(1).posts
    assert (post.source, post.id, post.author, post.lang) == ("bluesky", uri("a"), "did:plc:amal", "en")
    assert post.url == "https://bsky.app/profile/did:plc:amal/post/a"
    assert post.created_at == datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC)
    assert post.media == ("https://cdn.bsky.app/img/feed_fullsize/plain/did:plc:amal/baf1@jpeg",)
    assert jetstream.connections[0]["wantedCollections"] == "app.bsky.feed.post"


def test_a_link_that_the_text_has_only_in_part_is_kept_whole(jetstream, watch):
    links = ["https://maps.example/place/32.76,22.63", "https://a.example/", "https://b.example/card"]
    facets = [{"features": [{"uri": link}]} for link in links[:2]]
    text = "flood at maps.example/place/32... a.example"
    jetstream.scripts = [[event("a", text, facets=facets, embed={"external": {"uri": links[2]}})]]
    assert watch("flood").until(1).texts == [f"{text}\n{links[0]}\n{links[2]}"]


def test_keywords_match_in_any_case_spelling_and_script(jetstream, watch):
    wanted = ["RAINING hard", "#HeavyRain", "والسُيول جات", "#ගංවතුරෙන්", "YARDIM\nEDİN", "#sos", "rain \ud83d"]
    unwanted = ["my train is late", "sos", "ගංවතු"]
    jetstream.scripts = [[event(str(n), text) for n, text in enumerate(unwanted + wanted)]]
    assert watch("rain", "سيول", "ගංවතුර", "yardım edin", "#SOS").until(len(wanted)).texts == wanted


def test_a_post_in_a_watched_language_is_taken_whatever_it_declares(jetstream, watch):
    arabic = "نحن محاصرون على السطح والمياه ترتفع بسرعة"
    jetstream.scripts = [
        [event("a", "what a lovely day it is", langs=["en"]), event("b", arabic, langs=["en"])]
    ]
    [post] = watch(lang=["ar"]).until(1).posts
    assert (post.text, post.lang) == (arabic, None)


def test_only_the_deletions_and_edits_of_posts_taken_are_passed_on_even_after_a_restart(jetstream, watch):
    jetstream.scripts = [
        [event("a", "cats"), event("b", "flood"), event("c", "flood")],
        [
            event("a", "dogs", "update"),
            event("a", None, "delete"),
            event("c", "safe", "update"),
            event("b", None, "delete"),
        ],
    ]
    watch("flood").until(2).stopped()
    edit, deletion = watch("flood").until(2).messages
    assert isinstance(edit, Edit) and (edit.post.id, edit.post.text) == (uri("c"), "safe")
    assert deletion == Deletion(source="bluesky", id=uri("b"))


def test_a_deleted_account_takes_its_posts_with_it(jetstream, watch):
    gone = {"did": "did:plc:amal", "time_us": next(clock), "account": {"active": False, "status": "deleted"}}
    jetstream.scripts = [
        [event("a", "flood"), event("b", "flood", did="did:plc:amal2"), gone, event("z", "flood")]
    ]
    run = watch("flood").until(4)
    assert [m.id for m in run.messages if isinstance(m, Deletion)] == [uri("a")]


@pytest.mark.parametrize("ending", [CLOSE, CUT, STALL], ids=["close", "half-a-frame", "stall"])
def test_it_goes_on_from_a_little_before_its_cursor(jetstream, watch, ending, monkeypatch):
    monkeypatch.setattr(sockets, "STALL_SECONDS", 2.0 if ending is STALL else 60)
    first = event("a", "flood")
    jetstream.scripts = [[first, ending], 503, 429, [event("b", "flood")]]
    run = watch("flood").until(2)
    assert "cursor" not in jetstream.connections[0]
    assert int(jetstream.connections[3]["cursor"]) == first["time_us"] - 5_000_000
    assert run.waits == [5, 60]


def test_the_cursor_never_passes_a_post_that_is_not_yet_durable(jetstream, watch, state):
    first = event("a", "flood")
    jetstream.scripts = [[first]]
    run = watch("flood", room=1).until(1)
    jetstream.live.put(event("b", "flood"))
    wait_for(lambda: not run.open.is_set())
    run.stopped()
    watch("flood")
    wait_for(lambda: len(jetstream.connections) == 2)
    assert int(jetstream.connections[1]["cursor"]) == first["time_us"] - 5_000_000


def test_bad_frames_are_counted_and_the_rest_go_on(jetstream, watch):
    bad = ['{"did": "d", "time', "[" * 100_000, "7", event("a", 5), {"did": "d", "time_us": 10**30}]
    jetstream.scripts = [[*bad, event("b", "flood", langs="en", createdAt="soon", embed=3)]]
    run = watch("flood").until(1)
    assert (run.outlet.rejected, len(jetstream.connections)) == (5, 1)


@pytest.mark.parametrize("status", [401, 402, 404])
def test_a_lasting_refusal_stops_it(jetstream, watch, status):
    jetstream.scripts = [status]
    assert f"HTTP {status}" in watch("flood").finished().error


def test_an_admins_keywords_replace_the_settings_but_not_the_command_lines(jetstream, watch, state):
    state.set_keywords([])
    run = watch("flood")
    wait_for(lambda: run.outlet.status == "paused")
    run.stopped()
    run = watch("flood", keyword=["fire"])
    state.set_keywords(["quake"])
    wait_for(lambda: run.outlet.about == "Watching fire, quake.")
    for text in ("flood", "quake", "fire"):
        jetstream.live.put(event(text, text))
    assert run.until(2).texts == ["quake", "fire"] and len(jetstream.connections) == 1
