import threading
from datetime import timedelta

import pytest
from fakes import FATAL, POISON, FakeAssessor
from msgspec.structs import replace
from sqlalchemy import update

from tocsin.agents.embedded import EmbeddedInbox
from tocsin.agents.inbox import open_inbox
from tocsin.agents.replay import replay
from tocsin.core import record
from tocsin.core.errors import ModelError, StorageError
from tocsin.core.post import Post, now
from tocsin.core.settings import load_settings
from tocsin.storage import queue
from tocsin.storage.desk import hooks
from tocsin.storage.posts import post_of
from tocsin.storage.schema import dead_letters, features, pending


def post(id, text, **more):
    return Post(source="x", id=str(id), text=text, **more)


def run_out_the_leases(database):
    with database.write() as connection:
        connection.execute(update(pending).values(leased_until=now() - timedelta(seconds=1)))


def test_step_1_settles_the_plain_and_leaves_the_rest_pending(line):
    line.put(post(1, "nice day"), post(2, "we are trapped"))
    assert [row.level for row in line.rows()] == [0, None]
    line.run()
    assert [row.level for row in line.rows()] == [0, 3]
    assert line.rows(pending) == []


def test_every_field_of_a_post_and_its_assessment_is_stored(line, assessor):
    whole = {"author": "a", "url": "https://x.test/1", "created_at": now(), "lat": 0.0, "lon": -1.5}
    sent = [
        post(
            "007", "انا محاصر help", lang="ar", media=("https://x.test/p",), direct=True, scope="s", **whole
        ),
        post(2, 'a "quiet" \\ day\n', lang="fr", repost_of="9"),
    ]
    line.run(*sent)
    said = assessor.assess([message.text for message in sent])
    assert [post_of(row) for row in line.rows()] == sent
    for row, one in zip(line.rows(), said, strict=True):
        expected = one.row()
        dialect = {f"dialect_{name}": value for name, value in (expected.pop("dialect") or {}).items()}
        expected |= dialect | {"detected_lang": expected.pop("lang"), "cues": list(one.cues) or None}
        assert {name: row._mapping[name] for name in expected} == expected
    assert line.rows()[0].dialect_country == "LY"
    assert line.rows(features) == [(line.rows()[0].pk, assessor.feature_space, said[0].features)]


def test_the_detected_language_stands_in_for_none(line):
    line.run(post(1, "nice"), post(2, "انا محاصر"))
    assert [row.lang for row in line.rows()] == ["en", "ar"]


def test_a_post_delivered_twice_is_stored_once(line):
    line.run(post(1, "help"), post(1, "help"), post(1, "help", scope="another file"))
    line.run(post(1, "help"))
    assert [row.scope for row in line.rows()] == ["", "another file"]


def test_a_post_delivered_again_can_bring_the_time_that_it_lacked(line):
    first, second = now() - timedelta(days=2), now()
    line.run(post(1, "plain"), post(2, "plain", created_at=first))
    line.run(post(1, "plain", created_at=second), post(2, "plain", created_at=second))
    assert [row.created_at for row in line.rows()] == [second, first]


def test_strange_texts_are_stored_and_assessed(line):
    texts = [
        "",
        "help\0",
        "help \ud83d",
        "\u202ehelp",
        "🆘",
        "help " * 4000,
        "#help " * 3000,
        "'; -- %s :a ?",
    ]
    line.run(*(post(n, text, author=text) for n, text in enumerate(texts)))
    assert [row.text for row in line.rows()] == [record.storable(text) for text in texts]
    assert all(row.assessed_at for row in line.rows())
    assert line.rows(dead_letters) == []


def test_an_unreadable_record_is_listed_once_and_the_rest_go_on(line):
    for _ in range(2):
        line.steps.store(
            [(b"\xff\0", "t/0/1"), (b"[7,%b]" % record.encode(post(1, "fine")), "t/0/2"), (b"", "t/0/3")]
        )
    assert [row.text for row in line.rows()] == ["fine"]
    assert [(row.origin, row.payload) for row in line.rows(dead_letters)] == [
        ("t/0/1", b"\xff\0"),
        ("t/0/2", b"7"),
        ("t/0/3", b""),
    ]


def test_a_new_plea_goes_before_a_backlog_and_the_oldest_still_move(line):
    line.put(*(post(n, f"flood {n}") for n in range(300)))
    line.put(post("plea", "trapped"))
    line.put(*(post(n, f"warning {n}") for n in range(300, 600)))
    line.steps.assess()
    done = {row.id for row in line.rows() if row.assessed_at}
    assert "plea" in done
    assert any(int(id) < 300 for id in done - {"plea"})
    assert len(done) < 50


def test_long_posts_are_taken_a_few_at_a_time_and_the_plea_is_among_them(line):
    line.put(*(post(n, "flood " * 4000) for n in range(20)), post("plea", "trapped " * 4000))
    assert line.steps.assess() == 2
    assert line.rows()[-1].level == 3


def test_posts_stored_with_no_model_are_ranked_before_they_are_assessed(line):
    with open_inbox(load_settings(), threading.Event(), line.database) as inbox:
        inbox.put([post(n, "trapped" if n == 100 else "flood") for n in range(200)])
    assert line.steps.rank() == 200
    line.steps.assess()
    assert line.rows()[100].level == 3


def test_two_workers_never_hold_one_post_and_a_dead_workers_posts_return(line, database):
    line.put(*(post(n, "help") for n in range(6)))
    with database.write() as connection:
        first, second, none = (queue.lease(connection, 4, 60) for _ in range(3))
    assert (len(first), len({p.pk for p in first + second}), none) == (4, 6, [])
    run_out_the_leases(database)
    line.run()
    late = FakeAssessor("woke-up-late").assess(["help"] * 4)
    line.steps.filing.finish(list(zip(first, late, strict=True)), "space")
    assert {row.model for row in line.rows()} == {"fake-1"}


def test_a_post_that_breaks_the_model_goes_before_people_and_can_be_replayed(line, caplog):
    line.run(post(1, "help"), post(2, f"12 Harbour Street {POISON}"), post(3, "flood"))
    assert [(row.level, row.model) for row in line.rows()] == [
        (2, "fake-1"),
        (2, "unassessed"),
        (0, "fake-1"),
    ]
    assert [row.reason for row in line.rows(dead_letters)] == ["The model fails on it."]
    assert "Harbour" not in caplog.text

    line.model.assess = lambda texts: FakeAssessor().assess(["trapped" for _ in texts])
    assert replay(line.database, EmbeddedInbox(line.steps), ()) == (1, 0)
    line.run()
    assert (line.rows()[1].level, line.rows(dead_letters)) == (3, [])


def test_a_post_that_breaks_the_screen_goes_on_to_step_2(line):
    screen = line.model.screen
    line.model.screen = lambda texts: 1 / 0 if "odd" in texts else screen(texts)
    line.put(post(1, "odd"), post(2, "plain"))
    assert [row.level for row in line.rows()] == [None, 0]


def test_a_post_that_kills_workers_is_set_apart_and_then_shown(line, database):
    assess = line.model.assess

    def deadly(texts):
        if "help, deadly" in texts:
            raise SystemExit
        return assess(texts)

    line.model.assess = deadly
    line.put(post(1, "help"), post(2, "help, deadly"), post(3, "help me"))
    for _ in range(8):
        try:
            line.run()
        except SystemExit:
            run_out_the_leases(database)
    assert [row.model for row in line.rows()] == ["fake-1", "unassessed", "fake-1"]


@pytest.mark.parametrize("fault", ["says so", "raises", "nonsense", "many posts"])
def test_a_broken_model_stops_the_worker_and_its_posts_wait(line, fault):
    word = {"says so": FATAL, "many posts": POISON}.get(fault, "help")
    line.put(*(post(n, f"{word} {n}") for n in range(40)))
    if fault == "raises":
        line.model.assess = lambda texts: 1 / 0
    if fault == "nonsense":
        line.model.assess = lambda texts: [
            replace(a, urgency=float("nan")) for a in FakeAssessor().assess(texts)
        ]
    with pytest.raises(ModelError):
        line.run()
    waiting = line.rows(pending)
    assert len(waiting) >= (20 if fault == "many posts" else 40)
    assert {(row.lease, row.attempts) for row in waiting} == {(None, 0)}
    assert len(line.rows(dead_letters)) == 40 - len(waiting)
    assert not any(row.urgent is False for row in line.rows())


def test_a_broken_screen_accepts_nothing(line):
    line.model.screen = lambda texts: 1 / 0
    with pytest.raises(ModelError):
        line.put(post(1, "help"))
    assert line.rows() == line.rows(dead_letters) == []


def test_a_post_that_cannot_be_stored_is_put_aside_but_a_whole_stream_is_not(line, monkeypatch):
    group = hooks.assessed

    def choosy(connection, triage, first, again=()):
        return (
            1 / 0
            if any(said.lang == "ar" for _, _, said in first)
            else group(connection, triage, first, again)
        )

    monkeypatch.setattr(hooks, "assessed", choosy)
    line.run(post(1, "fine"), post(2, "سلام"), post(3, "انا محاصر"), post(4, "help"))
    assert [(row.id, row.level) for row in line.rows()] == [("1", 0), ("3", 3), ("4", 2)]
    assert [row.origin for row in line.rows(dead_letters)] == ["step 1", "step 2"]
    with pytest.raises(StorageError):
        line.put(*(post(n, f"سلام {n}") for n in range(10, 50)))
    assert len(line.rows(dead_letters)) == 2

    monkeypatch.setattr(hooks, "assessed", group)
    with open_inbox(load_settings(), threading.Event(), line.database) as inbox:
        assert replay(line.database, inbox, ()) == (2, 0)
    line.run()
    assert ({row.id for row in line.rows()}, line.rows(dead_letters)) == ({"1", "2", "3", "4"}, [])


def test_recent_posts_are_assessed_again_by_the_next_model_after_the_new_ones(line, database):
    line.run(post(1, "help", received_at=now() - timedelta(hours=2)), post(2, "help"), post(3, "plain"))
    line.model = FakeAssessor("fake-2")
    with database.write() as connection:
        assert queue.assess_again(connection, now() - timedelta(hours=1)) == 2
    assert [row.level for row in line.rows()] == [2, 2, 0]
    line.put(post(4, "flood"))
    assert max(line.rows(pending), key=lambda row: row.score).post_pk == line.rows()[3].pk
    line.run()
    assert [row.model for row in line.rows()] == ["fake-1", "fake-2", "fake-2", "fake-2"]
