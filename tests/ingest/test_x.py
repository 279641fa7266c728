import json
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client import REGISTRY
from servers import wait_for
from source_servers import CLOSE, CUT, STALL, TOKEN, X, stamp, tweet

from tocsin.core.errors import SettingsError
from tocsin.core.post import Deletion, Edit, now
from tocsin.ingest.x import account, api
from tocsin.ingest.x.rules import queries

SEARCH = "/2/tweets/search/recent"


@pytest.fixture
def x():
    with closing(X()) as server:
        yield server


@pytest.fixture
def watch(start, x, monkeypatch):
    monkeypatch.setattr(account, "INDEXING", timedelta(seconds=-1))

    def watch(source="x", keywords=("flood",), destination="", **settings):
        sources = {"keywords": keywords, "x": {"url": x.url, "bearer_token": TOKEN} | settings}
        return start(source, sources, destination)

    return watch


def page(*ids, **meta):
    return {"data": [tweet(id) for id in ids], "meta": {"result_count": len(ids), **meta}}


def ids(run):
    return [post.id for post in run.posts]


def test_a_post_keeps_its_author_link_time_place_and_media(x, watch):
    more = {"geo": {"coordinates": {"coordinates": [79.9, 6.9]}}, "attachments": {"media_keys": ["3_1"]}}
    data = tweet(1, "food &amp; water", created_at="2027-01-02T03:04:05.000Z", lang="in", **more)
    includes = {
        "users": [{"id": "7", "username": "amal"}],
        "media": [{"media_key": "3_1", "url": "https://m/1"}],
    }
    x.stream.scripts = [[b"\r\n", {"data": data, "includes": includes}]]
    [post] = watch().until(1).posts
    assert (post.source, post.id, post.text, post.lang) == ("x", "1", "food & water", "id")
    assert (post.author, post.url, post.media) == ("amal", "https://x.com/amal/status/1", ("https://m/1",))
    assert (post.lat, post.lon, post.created_at) == (6.9, 79.9, datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC))
    assert "note_tweet" in x.stream.connections[0]["tweet.fields"]


def test_long_posts_and_retweets_are_whole_and_an_edit_replaces_its_earlier_versions(x, watch):
    long = tweet(1, "cut…", note_tweet={"text": "the whole plea"}, author_id="8")
    retweet = tweet(2, "RT @amal: cu…", referenced_tweets=[{"type": "retweeted", "id": "1"}], lang="qme")
    includes = {"tweets": [long], "users": [{"id": "8", "username": "amal"}]}
    edit = tweet(4, "we are safe", edit_history_tweet_ids=["1", "3", "4"])
    x.stream.scripts = [[{"data": long}, {"data": retweet, "includes": includes}, {"data": edit}]]
    run = watch().until(3)
    assert run.texts == ["the whole plea", "RT @amal: the whole plea", "we are safe"]
    assert (run.posts[1].repost_of, run.posts[1].lang) == ("1", None)
    assert run.messages[2].replaces == ("1", "3")


def test_a_line_in_two_halves_is_one_post(x, watch):
    line = json.dumps({"data": tweet(1, "محاصرون")}, ensure_ascii=False).encode() + b"\r\n"
    x.stream.scripts = [[line[:31], line[31:-1], line[-1:]]]
    run = watch().until(1)
    assert run.texts == ["محاصرون"] and len(x.stream.connections) == 1


@pytest.mark.parametrize(
    "ending",
    [
        [CLOSE],
        [CUT],
        [STALL],
        [b'{"data": {"id": "2", "te', CUT],
        [b'{"data": {"id": "2", "te', CLOSE],
        [b"not json\r\n"],
        [b"x" * 3_000_000],
        [{"errors": [{"title": "operational-disconnect"}]}, CLOSE],
    ],
    ids=["close", "cut", "stall", "half-cut", "half-close", "garbled", "endless", "operational"],
)
def test_search_fills_the_gap_after_a_disconnection(x, watch, ending, monkeypatch):
    monkeypatch.setattr(api, "STALL_SECONDS", 2.0 if ending == [STALL] else 60)
    began = now()
    x.stream.scripts = [[{"data": tweet(1)}, *ending], [{"data": tweet(5)}]]
    x.pages = [page(4, 3, next_token="b"), 503, {"meta": {"result_count": 0, "next_token": "c"}}, page(2)]
    assert sorted(ids(watch().until(5))) == ["1", "2", "3", "4", "5"]
    searches = x.asked(SEARCH)
    assert [search.get("next_token") for search in searches[:4]] == [None, "b", "b", "c"]
    assert datetime.fromisoformat(searches[0]["start_time"]) < began


def test_a_restart_searches_from_where_it_stopped_even_if_an_earlier_search_was_cut_short(x, watch, state):
    stopped = now() - timedelta(hours=3)
    state.keep_position("x", stopped.isoformat())
    x.stream.scripts, x.pages = [[{"data": tweet(9)}]], [503] * 10_000
    first = watch().until(1)
    wait_for(lambda: x.asked(SEARCH) and state.position("x") > stopped.isoformat())
    first.stopped()
    x.pages, before = [page(8)] * 3, len(x.asked(SEARCH))
    assert ids(watch().until(1))[0] == "8"
    wait_for(lambda: any(asked["start_time"] <= stamp(stopped) for asked in x.asked(SEARCH)[before:]))


def test_a_gap_reaches_no_further_back_than_search_does_and_leaves_half_the_cap(x, watch, state):
    state.keep_position("x", (now() - timedelta(days=30)).isoformat())
    x.pages = [page(*range(n, n + 10), next_token="more") for n in range(10, 100, 10)]
    run = watch(daily_cap=40)
    wait_for(lambda: state.position("x gaps") == "[]")
    assert len(run.posts) == 20 and run.outlet.status == "live"
    assert x.asked(SEARCH)[0]["start_time"] > stamp(now() - timedelta(days=7))


@pytest.mark.parametrize(
    ("scripts", "waits"),
    [
        ([500, 502, 503, 503, 503, 503, 503, 504], [5, 10, 20, 40, 80, 160, 320, 320]),
        ([429, 429, 429], [60, 120, 240]),
        ([[CLOSE]] * 6, [5, 10, 20, 30, 30]),
    ],
)
def test_it_backs_off_as_the_docs_ask(x, watch, scripts, waits):
    x.stream.scripts = [*scripts, [{"data": tweet(1)}]]
    assert watch().until(1).waits == waits


def test_it_waits_for_the_rate_limit_to_reset(x, watch):
    headers = {"x-rate-limit-remaining": 0, "x-rate-limit-reset": int(time.time()) + 600}
    x.stream.scripts = [(429, {}, headers), [{"data": tweet(1)}]]
    [wait] = watch().until(1).waits
    assert 500 < wait <= 600


def test_an_unreachable_service_is_retried_in_linear_steps_and_shown(x, watch, state):
    x.close()
    run = watch()
    wait_for(
        lambda: len(run.waits) >= 3 and state.heartbeats()[:1] and state.heartbeats()[0].status == "retrying"
    )
    assert run.waits[:3] == [0.25, 0.5, 0.75]
    assert "cannot be reached" in state.heartbeats()[0].trouble(now())


@pytest.mark.parametrize("source", ["x", "x-search"])
@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        (401, "refuses the bearer token"),
        (402, "balance is empty"),
        (403, "not attached to a project"),
        ((429, {"type": "https://api.x.com/2/problems/usage-capped"}), "usage cap"),
    ],
)
def test_a_refusal_that_waiting_will_not_cure_stops_it_and_says_which(
    x, watch, state, source, refusal, words
):
    x.stream.scripts, x.pages = [refusal], [refusal]
    run = watch(source).finished()
    assert words in run.error and TOKEN not in run.error
    assert words in state.heartbeats()[0].trouble(now())
    assert len(x.stream.connections) + len(x.asked(SEARCH)) == 1


def test_no_token_is_an_error_before_anything_starts(watch):
    with pytest.raises(SettingsError, match="TOCSIN_SOURCES__X__BEARER_TOKEN"):
        watch(bearer_token=None)


def test_rules_follow_the_keywords_and_leave_those_of_others(x, watch, state):
    theirs = [{"id": "1", "value": "cats"}, {"id": "2", "value": "from:redcross", "tag": "press"}]
    x.rules = [*theirs, {"id": "3", "value": "old", "tag": "tocsin"}]

    def values():
        return [rule["value"] for rule in x.rules[2:]]

    run = watch(keywords=["flood", "#ගංවතුර"], rules=["from:redcross", "to:us"])
    wait_for(lambda: x.stream.connections)
    assert values() == ['("flood" OR #ගංවතුර)', "to:us"]
    state.set_keywords(["need help"])
    wait_for(lambda: values() == ["to:us", '("need help")'])
    state.set_keywords(["invalid"])
    wait_for(lambda: any(b"invalid" in request.body for request in x.requests))
    x.stream.live.put({"data": tweet(1)})
    run.until(1)
    assert x.rules[:2] == theirs and values() == ["to:us", '("need help")']
    assert len(x.stream.connections) == 1


def test_a_rule_that_is_refused_at_the_start_stops_it(watch):
    assert "refuses the rule 'invalid:'" in watch(rules=["invalid:"]).finished().error


def test_with_no_keywords_it_waits_for_an_admin(x, watch, state):
    run = watch(keywords=[])
    wait_for(lambda: run.outlet.status == "paused")
    assert not x.stream.connections
    state.set_keywords(["flood"])
    wait_for(lambda: run.outlet.status == "live")


def test_queries_fit_search_and_never_filter_out_a_language_that_x_cannot_name():
    keywords = [f"keyword {n}" for n in range(200)]
    made = queries(keywords, ["ar", "id"])
    assert all(len(query) <= 512 and query.endswith(" (lang:ar OR lang:in)") for query in made)
    assert sum(query.count("keyword") for query in made) == 200
    assert queries(['a" OR -is:retweet'], ["si", "en"]) == ['("a OR -is:retweet")']


def test_the_daily_cap_stops_the_reading_across_restarts_until_the_next_day(x, watch, state, monkeypatch):
    x.stream.scripts = [[{"data": tweet(n)} for n in range(1, 9)], [{"data": tweet(9)}]]
    run = watch(daily_cap=3).until(3)
    wait_for(lambda: run.outlet.status == "paused")
    assert len(run.stopped().posts) == 3 == REGISTRY.get_sample_value("tocsin_x_posts_read_today")
    again = watch(daily_cap=3)
    wait_for(lambda: again.outlet.status == "paused")
    assert len(x.stream.connections) == 1 and "daily cap of 3" in again.outlet.detail
    monkeypatch.setattr("tocsin.ingest.x.budget.now", lambda: now() + timedelta(days=1))
    assert ids(again.until(1)) == ["9"] and not x.asked(SEARCH)


def test_deletions_are_learnt_from_a_compliance_job(x, watch, state):
    state.remember("x", ["1", "2", "3", "4"])
    x.changed = {"1": "deleted", "2": "scrub_geo", "3": "suspended", "99": "deleted"}
    x.current = [tweet(2)]
    run = watch().until(3)
    assert [m.id for m in run.messages if isinstance(m, Deletion)] == ["1", "3"]
    assert [(m.post.id, m.post.lat) for m in run.messages if isinstance(m, Edit)] == [("2", None)]
    wait_for(lambda: state.position("x compliance"))
    assert state.taken_after("x", "", 10) == ["2", "4"]


def test_search_as_a_source_pages_and_leaves_no_time_unread_across_a_restart(x, watch, state):
    x.pages = [page(3, 2, next_token="b"), 429, page(1)]
    first = watch("x-search").until(3)
    wait_for(lambda: len(x.asked(SEARCH)) >= 4)
    first.stopped()
    kept = datetime.fromisoformat(state.position("x-search").split()[0])
    searches, x.requests, x.pages = x.asked(SEARCH), [], [page(4)]
    assert 60 in first.waits and searches[3]["start_time"] == searches[0]["end_time"]
    assert ids(watch("x-search").until(1)) == ["4"]
    assert datetime.fromisoformat(x.asked(SEARCH)[0]["start_time"]) == kept


def test_search_reaches_back_again_for_a_new_topic(x, watch, state):
    state.keep_position("x-search", f"{now().isoformat()} old topic")
    x.pages = [page(1)]
    watch("x-search", destination="new topic").until(1)
    assert x.asked(SEARCH)[0]["start_time"] < stamp(now() - timedelta(minutes=59))
