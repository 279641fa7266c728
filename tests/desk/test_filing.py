import random
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from shorthand import WARNINGS
from sqlalchemy import func, select

from tocsin.core.errors import InputError
from tocsin.core.incident import CLOSED, Conflict, Filter, Report
from tocsin.core.post import Deletion, Edit, now
from tocsin.storage import arrivals, retention
from tocsin.storage.desk import actions, browse, corrections, export, feed, regroup, reports, summary, tables
from tocsin.storage.desk.undo import undo
from tocsin.storage.schema import metadata, posts

TEMPLATE = "Please send a boat to the old quarter, a family with children is trapped upstairs at {}"


def test_retweets_and_near_copies_fold_into_one_incident_with_a_count(plea, send, post, queue):
    text = plea.post.text
    send(
        post(f"RT @amal: {text}", author="b"),
        post(f"RT @amal: {text[:52]}…", author="c"),
        post(f"URGENT!! {text.upper()} 🙏 #flood", author="d"),
        post("trapped, as a translation has it", repost_of="plea", author="e"),
    )
    [incident] = queue()
    assert (incident.count, incident.post.id, incident.phones) == (5, "plea", ("0912345678",))


@pytest.mark.parametrize("together", [True, False])
def test_a_cut_off_retweet_that_comes_first_does_not_join_two_pleas(together, send, post, queue):
    messages = [f"RT @user: {TEMPLATE[:80]}…", TEMPLATE.format("4 Mill Lane"), TEMPLATE.format("9 Fig Road")]
    for batch in [messages] if together else [[message] for message in messages]:
        send(*batch)
    assert {(one.post.text, one.count) for one in queue()} == {(messages[1], 2), (messages[2], 1)}


@pytest.mark.parametrize("order", ["a B b", "B a b", "A B a b", "B b a A"])
def test_a_cut_off_retweet_does_not_draw_its_original_into_another_plea(order, send, post, queue):
    cut = f"RT @amal: {TEMPLATE[:80]}…"
    messages = {
        "a": post(TEMPLATE.format("4 Mill Lane"), id="a", author="amal"),
        "b": post(TEMPLATE.format("9 Fig Road"), id="b", author="amal"),
        "A": post(cut, repost_of="a"),
        "B": post(cut, repost_of="b"),
    }
    for name in order.split():
        send(messages[name])
    assert {one.post.id: one.count for one in queue()} == {id: order.lower().count(id) for id in "ab"}


@pytest.mark.parametrize("order", ["a B b B", "B a b B"])
def test_nor_does_a_whole_retweet_that_lacks_its_originals_place(order, send, post, queue):
    text = TEMPLATE.format("home")
    fields = {"a": {"id": "a", "lat": 32.7, "lon": 22.6}, "b": {"id": "b", "lat": 32.9, "lon": 21.9}}
    for name in order.split():
        send(post(text, **fields.get(name, {"repost_of": "b"})))
    assert {one.place.lat: one.count for one in queue()} == {32.7: 2, 32.9: 2}


def test_direct_messages_fold_only_with_the_same_senders(send, post, queue):
    text = TEMPLATE.format("home")
    send(*(post(text, source="sms", direct=True, author=who) for who in ("+1", "+1", "+2", None, None)), text)
    assert sorted(one.count for one in queue()) == [1, 1, 1, 1, 2]


def test_a_retweet_or_a_copy_does_not_reopen_a_closed_incident(desk, plea, send, post, queue, state):
    actions.resolve(desk, plea.id, "ann")
    text = plea.post.text
    send(post(f"RT @amal: {text}"), post(text, repost_of="plea", author="b"), post(text, author="c"))
    assert queue() == []
    assert state(plea).count == 4


@pytest.mark.parametrize("text", [None, "Nobody came and we are still trapped"])
def test_a_new_plea_by_its_author_reopens_it(text, desk, plea, send, post, queue):
    actions.resolve(desk, plea.id, "ann")
    send(post(text or plea.post.text, author="Amal"))
    [incident] = queue()
    assert (incident.id, incident.count, incident.post.text) == (plea.id, 2, text or plea.post.text)
    assert incident.phones == plea.phones
    assert feed.detail(desk, plea.id).history[-1].action == "new_plea"


def test_an_author_who_relays_another_familys_plea_opens_another_incident(desk, plea, send, post, queue):
    actions.resolve(desk, plea.id, "ann")
    send(post(plea.post.text.replace("12 Canal", "40 Harbour"), author="amal"))
    assert [one.id != plea.id for one in queue()] == [True]


def test_a_copy_that_adds_a_place_is_not_lost_in_a_closed_incident(desk, plea, send, post, queue):
    actions.dismiss(desk, plea.id, "ann")
    send(post(plea.post.text, lat=32.9, lon=21.96))
    assert [one.place.lat for one in queue()] == [32.9]


def test_an_original_that_comes_after_its_retweet_speaks_for_both_and_reopens_nothing(
    desk, send, post, queue
):
    send(post(TEMPLATE.format("home"), repost_of="late", author="bo"))
    actions.resolve(desk, queue()[0].id, "ann")
    send(post(TEMPLATE.format("home"), id="late", author="amal"))
    assert [(one.post.id, one.status) for one in queue(Filter())] == [("late", "resolved")]


def test_its_authors_later_posts_show_on_it(desk, plea, send, post, state):
    cursor = feed.cursor(desk)
    send(post("We are safe now", author="amal"), post("Nice day", author="bo"))
    assert [later.text for later in feed.detail(desk, plea.id).later] == ["We are safe now"]
    assert feed.changes(desk, cursor, Filter()).changed[0].author_posted_at


def test_a_repeated_plea_asks_for_a_follow_up_on_a_dispatched_incident(desk, plea, send, post, state):
    actions.dispatch(desk, plea.id, "ann", "Boat 2")
    send(post(plea.post.text, author="amal"))
    assert (state(plea).status, state(plea).follow_up_due) == ("dispatched", True)


def test_an_edit_updates_its_incident(plea, send, post, queue):
    send(Edit(post=post("Trapped at 14 Canal Street, call 092 000 1111", id="plea"), edited_at=now()))
    [incident] = queue(Filter(text="14"))
    assert (incident.id, incident.phones, queue(Filter(text="roof"))) == (plea.id, ("0920001111",), [])


def test_a_copy_edited_into_another_plea_leaves(plea, send, post, queue):
    send(post(plea.post.text, id="copy", author="bo"))
    send(Edit(post=post("We are trapped at 3 Fig Road", id="copy", author="bo"), edited_at=now()))
    assert [one.count for one in queue()] == [1, 1]


def test_warnings_have_their_own_view(send, queue):
    send("Storm warning for the coast", "Dam warning upstream", "help us")
    assert [one.post.text[:3] for one in queue(WARNINGS, order="newest")] == ["Dam", "Sto"]


def test_workers_that_store_copies_at_once_make_one_incident_of_each_plea(desk, assessor, post, queue):
    texts = [TEMPLATE.format(f"house {number}") for number in range(6)]
    messages = [post(text if copy == 0 else f"RT @a: {text}") for text in texts for copy in range(8)]
    start = threading.Barrier(4)

    def work(seed):
        mine = random.Random(seed).sample(messages, len(messages))  # each is delivered to every worker
        start.wait()
        for at in range(0, len(mine), 6):
            batch = mine[at : at + 6]
            with desk.database.write() as connection:
                verdicts = assessor.assess([message.text for message in batch])
                arrivals.store(connection, desk.triage, list(zip(batch, verdicts, strict=True)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert sorted((one.post.text, one.count) for one in queue()) == [(text, 8) for text in texts]
    chart = summary.chart(desk, Filter(since=now() - timedelta(hours=1)))
    assert sum(bucket.levels[3] for bucket in chart.buckets) == 48


def test_a_transaction_that_fails_leaves_no_count_behind(desk, plea, assessor, post, state):
    copy = post(f"RT @amal: {plea.post.text}")
    with pytest.raises(ZeroDivisionError), desk.database.write() as connection:
        arrivals.store(connection, desk.triage, [(copy, assessor.assess([copy.text])[0])])
        raise ZeroDivisionError
    assert state(plea) == plea


def test_a_merge_is_final(desk, plea, send, post, queue, state):
    other = TEMPLATE.format("Canal Street, ring 092 000 1111")
    send(other)
    second = next(one for one in queue() if one.id != plea.id)
    actions.note(desk, second.id, "bo", "Same house")
    regroup.merge(desk, second.id, "ann", plea.id)
    send(f"RT @x: {other}")
    [merged] = queue()
    assert (merged.id, merged.count, merged.phones) == (plea.id, 3, ("0912345678", "0920001111"))
    assert state(second).merged_into == plea.id
    assert [event.action for event in feed.detail(desk, plea.id).history] == ["note", "merge"]
    assert queue(Filter(text="quarter")) == [merged]


def test_a_merge_into_a_closed_incident_keeps_the_plea_open(desk, plea, send, queue):
    actions.resolve(desk, plea.id, "ann")
    send("help with insulin")
    regroup.merge(desk, queue()[0].id, "ann", plea.id)
    assert [one.id for one in queue()] == [plea.id]


def test_a_split_is_final(desk, plea, send, post, queue):
    send(post(plea.post.text, id="copy", author="bo"))
    copy = feed.detail(desk, plea.id).posts[1]
    with pytest.raises(InputError):
        regroup.split(desk, plea.id, "ann", [copy.pk, plea.post.pk])
    new = regroup.split(desk, plea.id, "ann", [copy.pk]).other
    send(Edit(post=post(f"{plea.post.text}!", id="copy", author="bo"), edited_at=now()))
    send(post(plea.post.text, repost_of="copy"))
    assert {one.id: one.count for one in queue()} == {plea.id: 1, new: 2}


def test_a_merge_and_a_split_can_be_undone(desk, plea, send, queue):
    send("help with insulin", "RT @a: help with insulin")

    def shape():
        return [(one.id, one.count, one.level, one.needs, one.post.pk) for one in queue()]

    before = shape()
    merge = regroup.merge(desk, plea.id, "ann", before[1][0])
    split = regroup.split(desk, before[1][0], "ann", [plea.post.pk])
    with pytest.raises(Conflict):
        undo(desk, merge.id, "ann")
    undo(desk, split.id, "ann")
    undo(desk, merge.id, "ann")
    assert shape() == before


def test_a_report_stays_urgent_whatever_the_model_says(desk, send, queue):
    taken = Report(text="Two people in the mill", caller="091 234 5678", lat=32.7, lon=22.6, token="t")
    event = reports.report(desk, "ann", taken)
    assert reports.report(desk, "ann", taken) == event
    assert len(queue()) == 1
    send()
    [incident] = queue(Filter(text="mill", sources=("phone",)))
    assert (incident.level, incident.post.model_level, incident.phones) == (2, 0, ("0912345678",))
    assert [(row["urgent"], row["lat"]) for row in export.rows(desk, Filter(levels=(2, 3)))] == [(True, 32.7)]


def test_two_reports_in_the_same_words_stay_apart(desk, queue):
    for _ in range(2):
        reports.report(desk, "ann", Report(text="Man on a roof", source="radio", caller="Base", level=3))
    assert [one.level for one in queue()] == [3, 3]


def test_a_withdrawn_incident_keeps_its_level_needs_and_history_and_nothing_of_the_text(
    desk, plea, send, post, queue
):
    send(post(f"RT @amal: {plea.post.text}"), post(plea.post.text, repost_of="plea"))
    actions.move(desk, plea.id, "ann", 32.7, 22.6, "Canal Street")
    actions.move(desk, plea.id, "ann", 32.8, 22.6)
    corrections.correct(desk, plea.post.pk, "ann", needs=["medical"])
    send(Deletion(source="x", id="plea"))
    [left] = queue()
    assert (left.withdrawn, left.level, left.needs, left.count) == (True, 3, ("medical",), 3)
    assert (left.phones, left.place, left.post.text) == ((), None, "")
    assert [event.action for event in feed.detail(desk, plea.id).history] == [
        "move",
        "move",
        "correct",
        "withdraw",
    ]
    assert queue(Filter(text="canal")) == browse.posts(desk, Filter(text="canal")).items == []
    with desk.database.read() as connection:
        assert list(corrections.labels(connection)) == []
        everything = str(
            [connection.execute(select(table)).all() for table in metadata.sorted_tables]
        ).lower()
    assert not any(secret in everything for secret in ("canal", "amal", "0912345678"))


def test_a_deletion_reaches_retweets_that_were_not_flagged(desk, send, post):
    text = TEMPLATE.format("4 Mill Lane")
    send(post(text, id="plea", author="amal"), f"RT @amal: {text[:60]}…", f"RT @bo: {text[:60]}…")
    send(Deletion(source="x", id="plea"))
    assert [left.text[:7] for left in browse.posts(desk, Filter()).items] == ["RT @bo:"]


def test_a_deletion_reaches_retweets_that_are_still_to_be_assessed(desk, plea, post):
    texts = [f"RT @amal: {plea.post.text}", f"RT @amal: {plea.post.text[:50]}…", "RT @amal: Nice day"]
    with desk.database.write() as connection:
        arrivals.store(connection, desk.triage, [(post(text), 0.5) for text in texts])
        arrivals.store(connection, desk.triage, [(Deletion(source="x", id="plea"), 0.0)])
        assert set(connection.scalars(select(posts.c.text))) == {"", texts[2]}


def test_someone_elses_copy_speaks_for_it_once_the_first_post_is_withdrawn(plea, send, post, queue):
    send(post(plea.post.text, id="copy", author="bo"))
    send(Deletion(source="x", id="plea"))
    assert [(one.post.id, one.withdrawn) for one in queue(Filter(text="canal"))] == [("copy", False)]


def test_retention_never_removes_an_open_incident(desk, plea, send, queue):
    send("help one", "help two", "help three", "warning ignored", "warning noted", "chatter")
    named = {one.post.text: one.id for one in queue(Filter())}
    actions.dispatch(desk, named["help one"], "ann", "Boat 2")
    regroup.merge(desk, named["help three"], "ann", named["help two"])
    actions.resolve(desk, named["help two"], "ann")
    actions.note(desk, named["warning noted"], "ann", "Watch this")
    cursor = feed.cursor(desk)
    list(retention.expire(desk.database, desk.triage, now() + timedelta(days=1)))
    kept = {plea.post.text, "help one", "warning noted"}
    assert {one.post.text for one in queue(Filter())} == kept
    assert queue(Filter(statuses=(*CLOSED, "merged"))) == []
    assert set(feed.changes(desk, cursor, Filter()).gone) == {
        id for text, id in named.items() if text not in kept
    }
    with desk.database.read() as connection:
        for table in (posts, tables.members, tables.post_terms):
            assert connection.scalar(select(func.count()).select_from(table)) == 3
