import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from msgspec import structs
from prometheus_client import REGISTRY

from tocsin.core.errors import InputError
from tocsin.core.incident import Conflict, Filter, NotFound
from tocsin.core.post import now
from tocsin.core.settings.desk import DeskSettings
from tocsin.storage.desk import actions, browse, corrections, feed, hooks, regroup, summary
from tocsin.storage.desk.corrections import correct
from tocsin.storage.desk.undo import undo
from tocsin.storage.queue import assess_again
from tocsin.triage.plain import incident_text

INSTANT = 1e-9


def test_of_operators_who_claim_at_once_exactly_one_holds_it(desk, plea, state):
    start = threading.Barrier(6)

    def claim(name):
        start.wait()
        try:
            return actions.claim(desk, plea.id, name).by
        except Conflict:
            return None

    with ThreadPoolExecutor(6) as pool:
        winners = [name for name in pool.map(claim, "abcdef") if name]
    assert winners == [state(plea).holder]


def test_others_may_only_add_notes_to_a_held_incident(desk, plea, send, queue):
    send("help with insulin")
    other = queue()[1].id
    actions.claim(desk, plea.id, "ann")
    for attempt in (
        lambda: actions.resolve(desk, plea.id, "bo"),
        lambda: actions.release(desk, plea.id, "bo"),
        lambda: actions.dispatch(desk, plea.id, "bo", "Boat 2"),
        lambda: regroup.merge(desk, other, "bo", plea.id),
        lambda: correct(desk, plea.post.pk, "bo", level=0),
    ):
        with pytest.raises(Conflict, match="ann holds"):
            attempt()
    actions.note(desk, plea.id, "bo", "The bridge is down")
    assert [one.id for one in queue(Filter(holder="ann"))] == [plea.id]
    assert actions.release(desk, plea.id, "bo", force=True).detail == "from ann"


def test_an_idle_claim_expires_and_an_action_renews_it(desk, plea, state):
    actions.claim(desk, plea.id, "ann")
    until = state(plea).held_until
    actions.note(desk, plea.id, "ann", "Ringing")
    assert state(plea).held_until > until
    hasty = replace(desk, settings=DeskSettings(claim_minutes=INSTANT))
    actions.claim(hasty, plea.id, "ann")
    actions.claim(hasty, plea.id, "bo")
    hooks.tidy(desk.database)
    detail = feed.detail(desk, plea.id)
    assert (detail.incident.status, detail.incident.holder) == ("open", None)
    assert [event.action for event in detail.history] == ["claim", "note", "expire", "claim", "expire"]


def test_a_dispatched_incident_never_returns_but_asks_for_a_follow_up(desk, plea, state):
    actions.claim(desk, plea.id, "ann")
    actions.dispatch(desk, plea.id, "ann", "Boat 2", follow_up_minutes=INSTANT)
    hooks.tidy(desk.database)
    assert (state(plea).status, state(plea).follow_up_due) == ("dispatched", True)
    assert summary.figures(desk).follow_ups_due == 1
    with pytest.raises(Conflict):
        actions.claim(desk, plea.id, "bo")
    actions.follow_up(desk, plea.id, "bo", "On their way")
    assert not state(plea).follow_up_due


def test_actions_are_undone_one_by_one_back_to_the_start(desk, plea, state):
    def standing():
        return structs.replace(state(plea), version=0, held_until=None)

    steps = [
        lambda: actions.claim(desk, plea.id, "ann"),
        lambda: actions.verify(desk, plea.id, "ann"),
        lambda: actions.move(desk, plea.id, "ann", 32.7, 22.6, "The mill"),
        lambda: correct(desk, plea.post.pk, "ann", level=2, dialect="SD"),
        lambda: correct(desk, plea.post.pk, "ann", needs=[]),
        lambda: actions.dispatch(desk, plea.id, "ann", "Boat 2"),
        lambda: actions.resolve(desk, plea.id, "ann"),
        lambda: actions.reopen(desk, plea.id, "ann"),
        lambda: actions.dismiss(desk, plea.id, "ann"),
    ]
    done = [(standing(), step()) for step in steps]
    for before, event in reversed(done):
        assert standing() != before
        undo(desk, event.id, "ann")
        assert standing() == before


def test_undo_never_tramples_on_someone_elses_work(desk, plea):
    verified = actions.verify(desk, plea.id, "ann")
    with pytest.raises(Conflict):
        undo(desk, verified.id, "bo")
    actions.claim(desk, plea.id, "bo")
    with pytest.raises(Conflict, match="claim by bo"):
        undo(desk, verified.id, "ann")


def test_wrong_input_is_refused_by_name(desk, plea):
    for id in (0, 999, 2**70):
        for attempt in (actions.claim, undo, lambda *given: correct(*given, level=1)):
            with pytest.raises(NotFound):
                attempt(desk, id, "ann")
    for attempt in (
        lambda: actions.note(desk, plea.id, "ann", " "),
        lambda: actions.move(desk, plea.id, "ann", float("nan"), 0),
        lambda: correct(desk, plea.post.pk, "ann", level=4),
        lambda: correct(desk, plea.post.pk, "ann", needs=["tea"]),
        lambda: correct(desk, plea.post.pk, "ann", dialect="FR"),
        lambda: feed.incidents(desk, Filter(), after="1; drop"),
    ):
        with pytest.raises(InputError):
            attempt()
    assert actions.note(desk, plea.id, "ann", "a\0b\ud800").detail == "a\ufffdb\ufffd"


def test_no_model_overwrites_a_correction(desk, plea, send, state):
    correct(desk, plea.post.pk, "ann", level=2, needs=["shelter"], dialect="SD")
    with desk.database.write() as connection:
        assert assess_again(connection, now() - timedelta(hours=1)) == 1
    send(f"RT @amal: {plea.post.text}")
    after = state(plea)
    assert (after.level, after.needs, after.count) == (2, ("shelter",), 2)
    assert (after.post.level, after.post.model_level, after.post.dialect.region) == (2, 3, "nile")
    with desk.database.read() as connection:
        [label] = corrections.labels(connection)
    assert (label.incident, label.level, label.needs, label.dialect) == (plea.id, 2, ("shelter",), "SD")


def test_correcting_a_plea_to_level_0_takes_it_and_its_retweets_off_the_queue(desk, plea, send, queue):
    correct(desk, plea.post.pk, "ann", level=0)
    send(f"RT @amal: {plea.post.text}")
    assert queue() == []
    actions.reopen(desk, plea.id, "ann")
    assert len(queue()) == 1


def test_raising_a_post_that_was_not_flagged_opens_an_incident(desk, send, queue):
    send("The water is at my chin")
    [missed] = browse.posts(desk, Filter()).items
    event = correct(desk, missed.pk, "ann", level=3)
    assert [(one.id, one.level) for one in queue(Filter(text="chin", levels=(3,)))] == [(event.incident, 3)]
    undo(desk, event.id, "ann")
    assert queue(Filter()) == []
    assert browse.posts(desk, Filter(levels=(0,))).items == [missed]


def test_a_warning_raised_to_urgent_is_found_in_the_queue(desk, send, queue):
    send("Dam warning upstream")
    correct(desk, queue(Filter())[0].post.pk, "ann", level=2)
    assert len(queue(Filter(text="dam", levels=(2, 3)))) == 1


def test_review_offers_the_least_sure_once_each_until_they_are_corrected(desk, plea, send):
    send("chatter", "warning of rain", "RT @a: warning of rain")
    offered = browse.review(desk, Filter())
    assert [post.urgency for post in offered] == [0.2, 0.97, 0.01]
    correct(desk, offered[0].pk, "ann", level=1)
    assert browse.review(desk, Filter(levels=(0, 1))) == offered[2:]


def test_the_gauges_see_an_unclaimed_plea(desk, plea):
    summary.publish(summary.figures(desk))
    assert REGISTRY.get_sample_value("tocsin_unclaimed_oldest_seconds", {"level": "3"}) > 0
    actions.claim(desk, plea.id, "ann")
    summary.publish(summary.figures(desk))
    assert REGISTRY.get_sample_value("tocsin_unclaimed_oldest_seconds", {"level": "3"}) == 0
    assert REGISTRY.get_sample_value("tocsin_incidents", {"level": "3", "status": "claimed"}) == 1
    assert REGISTRY.get_sample_value("tocsin_incidents_recent") == 1


def test_the_hand_over_sums_up_a_shift(desk, plea, send):
    send("help with insulin", "chatter")
    actions.dispatch(desk, plea.id, "ann", "Boat 2")
    actions.note(desk, plea.id, "bo", "The bridge is down")
    shift = summary.shift(desk, now() - timedelta(hours=8))
    assert (shift.posts, shift.raised, shift.actions) == (3, 2, {"ann": {"dispatch": 1}, "bo": {"note": 1}})
    assert (len(shift.unclaimed), shift.notes[0].detail) == (1, "The bridge is down")
    text = incident_text(shift.dispatched[0])
    assert all(part in text for part in (plea.post.text, "Phone: 0912345678", "dispatched to Boat 2", "UTC"))
