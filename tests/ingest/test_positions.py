"""Going on after a restart, following a file, and pacing."""

from datetime import timedelta

import pytest
from servers import wait_for

from tocsin.core.errors import InputError
from tocsin.core.post import now
from tocsin.core.source_state import Heartbeat
from tocsin.ingest.outlet import BATCH
from tocsin.storage.sources import SourceStore

ROWS = [f"post {n}" for n in range(3 * BATCH + 3000)]


@pytest.fixture
def interrupted(start, tmp_path):
    """A file whose reading stopped part-way, while the inbox was away."""
    path = tmp_path / "a.txt"
    path.write_text("\n".join(ROWS))
    run = start(path, room=1000)
    wait_for(lambda: not run.open.is_set())
    assert run.stopped().outlet.status == "stopped"
    return path, run.texts


def test_a_file_goes_on_from_what_was_durable_and_then_keeps_no_position(start, interrupted):
    path, before = interrupted
    after = start(path).finished()
    assert set(before + after.texts) == set(ROWS) and len(after.texts) < len(ROWS)
    assert after.posts[-1].id == str(len(ROWS))
    assert start(path).finished().texts == ROWS


@pytest.mark.parametrize("rows", [["new", *ROWS[1:]], ROWS[:10]], ids=["replaced", "truncated"])
def test_a_position_does_not_hold_for_a_file_that_has_changed(start, interrupted, rows):
    path, _ = interrupted
    path.write_text("\n".join(rows))
    assert start(path).finished().texts == rows


@pytest.mark.parametrize("change", [{"destination": "a new topic"}, {"from_start": True}])
def test_a_position_does_not_hold_for_another_topic(start, interrupted, change):
    assert start(interrupted[0], **change).finished().texts == ROWS


def test_reading_waits_for_the_inbox_and_drops_nothing(start, tmp_path):
    (path := tmp_path / "a.txt").write_text("\n".join(ROWS))
    run = start(path, room=0)
    wait_for(lambda: not run.open.is_set())
    assert run.outlet.done != 1
    run.room = len(ROWS) + 1
    run.open.set()
    assert run.finished().texts == ROWS


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.mark.parametrize(
    ("name", "head", "row"), [("a.csv", "id,text\n", '1,"{}"\n'), ("a.jsonl", "", '{{"text": "{}"}}\n')]
)
def test_follow_waits_for_whole_rows_and_goes_on_after_a_restart(start, tmp_path, name, head, row):
    (path := tmp_path / name).touch()
    run = start(path, follow=True)
    append(path, head + row.format("a") + row.format("half and half")[:12])
    run.until(1)
    append(path, row.format("half and half")[12:])
    assert run.until(2).texts == ["a", "half and half"]
    waited = len(run.waits)
    wait_for(lambda: len(run.waits) > waited + 1)
    run.outlet.flush()
    run.stopped()
    append(path, row.format("b"))
    assert start(path, follow=True).until(1).texts == ["b"]


def test_follow_starts_again_when_the_file_is_rewritten_or_rotated(start, tmp_path):
    (path := tmp_path / "a.log").write_text("one\n")
    run = start(path, follow=True).until(1)
    path.write_text("longer than before\n")
    run.until(2)
    append(path.rename(tmp_path / "a.log.1"), "late\n")
    path.write_text("rotated\n")
    assert run.until(4).texts == ["one", "longer than before", "late", "rotated"]


def test_replay_keeps_the_gaps_at_a_multiple_of_real_time(read):
    run = read(
        "a.csv", "text,time\na,2027-01-02 10:00\nb,2027-01-02 10:05\nc,\nd,2027-01-02 09:00\n", speed=10
    )
    assert run.texts == ["a", "b", "c", "d"] and 20 < run.waits[0] <= 30


def test_the_sample_has_a_plea_within_seconds(start):
    run = start("sample").finished()
    assert len(run.posts) == 80 and "trapped" in run.texts[1] and run.waits[0] < 1


def test_the_state_is_kept_in_either_database(database):
    store, today = SourceStore(database), now().date()
    store.keep_position("a", "1")
    store.keep_position("a", "2")
    assert (store.position("a"), store.position("b"), store.keywords()) == ("2", None, None)
    store.set_keywords([" need  help ", "", "need help", "#سيول"], "amal")
    assert store.keywords() == ["need help", "#سيول"]
    with pytest.raises(InputError):
        store.set_keywords(["a" * 101])
    assert [store.count_reads("x", today, more) for more in (2, 3, 0)] == [2, 5, 5]
    assert store.count_reads("x", today + timedelta(days=1)) == 0
    store.remember("s", ["a/1", "a/2", "a1", "B"])
    store.forget_taken("s", ["a/2"])
    store.expire(1)
    assert (store.taken("s", ["a/1", "a/2"]), store.taken_after("s", "a/", 5)) == ({"a/1"}, ["a/1", "a1"])
    store.expire(1e-12)
    assert not store.taken_after("s", "", 5)


def test_a_source_that_has_died_does_not_look_merely_quiet(state):
    moment, long_ago = now(), now() - timedelta(hours=2)
    beats = {
        "well": (True, "live", moment, moment),
        "silent": (True, "live", long_ago, moment),
        "killed": (True, "live", long_ago, long_ago),
        "old file": (False, "done", long_ago, long_ago),
    }
    for name, (live, status, heard_at, beat_at) in beats.items():
        state.beat(Heartbeat(name=name, live=live, status=status, heard_at=heard_at, beat_at=beat_at))
    assert {beat.name: bool(beat.trouble(moment)) for beat in state.heartbeats()} == {
        "well": False,
        "silent": True,
        "killed": True,
    }
