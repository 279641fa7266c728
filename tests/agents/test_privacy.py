"""Edits, deletions and retention."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import permutations
from pathlib import Path

import pytest
from fakes import POISON
from sqlalchemy import MetaData, select

from tocsin.core import record
from tocsin.core.post import Deletion, Edit, Post, now
from tocsin.storage import queue, retention
from tocsin.storage.desk import hooks
from tocsin.storage.desk.tables import incidents
from tocsin.storage.schema import dead_letters, features, pending, tombstones

START = now()


def post(id, text, source="x", **more):
    return Post(source=source, id=str(id), text=text, **more)


def edit(id, text, minute, *replaces, source="x"):
    return Edit(post=post(id, text, source), edited_at=START + timedelta(minutes=minute), replaces=replaces)


def in_every_order(line, messages):
    """The texts that stand after each order of arrival. Each order has a source of its own."""
    for number in range(len(list(permutations(messages("x"))))):
        for message in list(permutations(messages(f"s{number}")))[number]:
            line.put(message)
    line.run()
    standing = {f"s{n}": [] for n in range(number + 1)}
    for row in line.rows():
        if row.text:
            standing[row.source].append((row.id, row.text, row.level))
    return {tuple(texts) for texts in standing.values()}


def everything(database):
    while hooks.tidy(database):
        pass
    with database.read() as connection:
        found = MetaData()
        found.reflect(connection)
        return repr([connection.execute(select(table)).all() for table in found.tables.values()]).lower()


def test_the_latest_edit_wins_in_any_order(line):
    def messages(s):
        return [post(1, "plain", s), edit(1, "help", 1, source=s), edit(1, "trapped", 2, source=s)]

    assert in_every_order(line, messages) == {(("1", "trapped", 3),)}


def test_versions_with_their_own_ids_are_one_post_in_any_order(line):
    def messages(s):
        return [
            post(1, "plain", s),
            post(2, "help", s),
            edit(2, "help", 1, "1", source=s),
            edit(3, "trapped", 2, "2", source=s),
        ]

    assert in_every_order(line, messages) == {(("3", "trapped", 3),)}


@pytest.mark.parametrize("deleted", ["1", "2"])
def test_a_deletion_of_any_version_wins_in_any_order_and_takes_the_reposts(line, deleted):
    def messages(s):
        repost = post(9, "RT help", s, repost_of="1")
        return [
            post(1, "help", s),
            edit(2, "trapped", 1, "1", source=s),
            repost,
            Deletion(source=s, id=deleted),
        ]

    assert in_every_order(line, messages) == {()}


def test_an_edit_or_deletion_during_an_assessment_voids_it(line, assessor):
    line.put(post(1, "help"), post(2, "help too"))
    with line.steps.filing.lease(10) as leased:
        line.put(edit(1, "trapped", 1), Deletion(source="x", id="2"))
        line.steps.filing.finish(list(zip(leased, assessor.assess(["help"] * 2), strict=True)), "space")
    line.run()
    assert [(row.level, row.cues) for row in line.rows()] == [(3, ["trapped"]), (None, None)]
    assert len(line.rows(features)) == 1


def test_a_deletion_leaves_no_trace_of_the_text_and_a_replay_brings_none_back(line, database):
    text = "Trapped at 12 Quayside Lane, call +94 77 123 4567"
    sent = [
        post(1, text, author="zubaida", url="https://x.test/zubaida/1", lat=6.9271, lon=79.8612),
        post(2, text, repost_of="1"),
        post(3, f"RT @zubaida: {text}"),
        post(4, f"Quayside {POISON}"),
        post(5, "a quiet day on Quayside Lane"),
    ]
    broken = [(record.encode(post(6, text))[:-9], ""), (record.encode(post(7, text, repost_of="1"))[:-1], "")]
    line.run(*sent)
    line.steps.store(broken)
    assert "quayside" in everything(database)

    line.run(*(Deletion(source="x", id=id) for id in "1456"))
    line.run(*sent)
    line.steps.store(broken)

    left = everything(database)
    assert [word for word in ("quayside", "zubaida", "123 4567", "1234567", "6.9271") if word in left] == []
    assert line.rows(dead_letters) == line.rows(features) == []
    assert (line.rows()[0].level, line.rows()[0].needs) == (3, ("rescue",))
    if not database.postgres:
        database.checkpoint()
        file = Path(database.url.database)
        assert not any(b"quayside" in path.read_bytes().lower() for path in file.parent.glob(f"{file.name}*"))


def test_a_deletion_takes_a_retweet_that_waits_deep_in_a_backlog(line, monkeypatch):
    monkeypatch.setattr(hooks, "MOST_RETWEETS", 3)
    text = "Trapped at 12 Quayside Lane"
    line.put(post(1, text, author="zubaida"), post(2, f"RT @zubaida: {text}"))
    line.put(*(post(n, f"help {n}") for n in range(3, 9)))
    line.run(Deletion(source="x", id="1"))
    assert [row.id for row in line.rows() if not row.text] == ["1", "2"]


def test_a_late_retweet_that_names_no_id_is_barred_but_no_other_plea_is(line):
    plea = "Family of five trapped & cold, the water is at the door, please send a boat to {} Quayside Lane. "
    gone, other = (plea.format(house) * 2 for house in (12, 14))
    unsigned = "We are trapped in the school at Quayside"
    line.run(post(1, gone, author="Zubaida"), post(2, unsigned), post(3, "help"))
    line.run(post(4, f"RT @zubaida: {other}"))
    line.run(*(Deletion(source="x", id=id) for id in "1234"))

    barred = [
        f"RT @zubaida: {gone}",
        f"RT @zubaida: {gone}"[:139].replace("&", "&amp;") + "…",
        f"RT @anyone: {unsigned}",
    ]
    kept = [f"RT @zubaida: {other}"[:139] + "…", f"RT @zubaida: {other}", f"RT @amal: {gone}", "RT @a: help"]
    line.run(*(post(f"late {n}", text) for n, text in enumerate(barred + kept)))
    assert [row.text for row in line.rows() if row.text] == kept


def test_an_untouched_warning_stays_while_it_is_still_passed_on(line, database):
    old = now() - timedelta(days=31)
    line.run(post(1, "dam warning", received_at=old), post(2, "storm warning", received_at=old))
    line.run(post(3, "dam warning", repost_of="1"))
    with database.write() as connection:
        connection.execute(incidents.update().values(raised_at=old))
    list(retention.expire(database, line.steps.filing.triage, now() - timedelta(days=30)))
    assert [row.id for row in line.rows()] == ["1", "3"]


def test_a_withdrawn_post_is_not_assessed_again(line, database):
    line.run(post(1, "help"))
    line.run(Deletion(source="x", id="1"))
    with database.write() as connection:
        assert queue.assess_again(connection, START - timedelta(days=1)) == 0


def test_retention_counts_from_receipt_and_spares_open_incidents_and_the_unassessed(
    line, database, monkeypatch
):
    monkeypatch.setattr(retention, "CHUNK", 2)
    old = now() - timedelta(days=31)
    line.run(
        post("plea", "trapped", received_at=old),
        *(post(n, f"flood {n}", received_at=old) for n in range(5)),
        post("old news", "plain", created_at=old),
        Deletion(source="x", id="gone"),
    )
    line.put(post("waiting", "help", received_at=old))
    line.steps.store([(b"?", "")])
    triage = line.steps.filing.triage

    assert sum(retention.expire(database, triage, now() - timedelta(days=30))) == 5
    assert {row.id for row in line.rows()} == {"plea", "old news", "waiting"}
    assert (len(line.rows(features)), len(line.rows(pending)), len(line.rows(dead_letters))) == (1, 1, 1)

    list(retention.expire(database, triage, now()))
    assert {row.id for row in line.rows()} == {"plea", "waiting"}
    assert (len(line.rows(tombstones)), line.rows(dead_letters)) == (1, [])


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_deletion_wins_while_other_workers_store_edit_and_assess_the_same_posts(line, database, caplog):
    ids = range(12)

    def work(role):
        other = type(line)(database, line.model)
        for n in ids:
            other.run(*role(n))

    roles = [
        lambda n: [post(n, f"help at {n} Mill Road"), post(f"plain {n}", "plain")],
        lambda n: [post(f"repost {n}", "RT help", repost_of=str(n)), edit(n, f"trapped {n}", 1)],
        lambda n: [Deletion(source="x", id=str(n))],
    ]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, roles))
    assert [row.text for row in line.rows() if row.text] == ["plain"] * len(ids)
    assert line.rows(features) == line.rows(pending) == line.rows(dead_letters) == []
    assert "deadlock" not in caplog.text
