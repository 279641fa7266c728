"""A search of incidents goes through their own index, which must agree with them and spare the rest."""

import pytest
from msgspec.structs import replace
from shorthand import QUEUE
from sqlalchemy import event, select

from tocsin.core.incident import Filter, Report
from tocsin.core.post import Deletion
from tocsin.storage.desk import actions, feed, regroup, reports, shortlist
from tocsin.storage.desk.corrections import correct
from tocsin.storage.desk.tables import incident_terms


def test_one_wording_must_have_every_word(desk, send, queue):
    send(*(f"trapped by the {place} {n}" for n in range(6) for place in ("mill", "bridge")))
    for id in range(1, 12, 2):
        regroup.merge(desk, id + 1, "ann", id)
    send("help at the mill bridge")
    assert len(queue(Filter(text="bridge"))) == 7
    assert [one.post.text for one in queue(Filter(text="mill bridge"), limit=1)] == [
        "help at the mill bridge"
    ]


def test_a_search_follows_status_level_and_needs(desk, plea, queue):
    actions.claim(desk, plea.id, "ann")
    assert queue(Filter(text="canal", statuses=("claimed",)))
    correct(desk, plea.post.pk, "ann", level=1)
    assert queue(Filter(text="canal", levels=(1,)))
    correct(desk, plea.post.pk, "ann", needs=["food_water"])
    assert queue(Filter(needs=("food_water",)))
    assert not queue(Filter(needs=("rescue", "no such ' need")))


def test_a_report_is_found_by_the_language_that_the_model_gives_it_later(desk, send, queue):
    reports.report(desk, "ann", Report(text="الماء في البيت"))
    send()
    assert len(queue(Filter(langs=("ar",)))) == 1


@pytest.mark.parametrize("order", ["urgent", "newest"])
def test_an_incident_with_too_many_terms_for_the_index_is_found_all_the_same(order, send, queue, monkeypatch):
    monkeypatch.setattr(shortlist, "LONGEST", 10)
    send("trapped by the mill", "trapped by the bridge")
    assert [one.id for one in queue(Filter(text="bridge"), order=order)] == [2]


def test_a_deletion_takes_the_incidents_terms(desk, plea, send):
    send(Deletion(source="x", id="plea"))
    with desk.database.read() as connection:
        assert connection.scalar(select(incident_terms.c.terms)) == "none open3 needrescue"


def rows_read(desk, search):
    """Of the tables that grow with the incidents, by Postgres's plans; or SQLite's count of its steps."""
    statements, work = [], []

    def note(connection, cursor, statement, parameters, *_):
        statements.append((statement, parameters))

    def tally(plan):
        if plan.get("Relation Name") in ("incidents", "members", "post_terms"):
            work.append((plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"])
        for part in plan.get("Plans", ()):
            tally(part)

    event.listen(desk.database.engine, "before_cursor_execute", note)
    search()
    event.remove(desk.database.engine, "before_cursor_execute", note)
    with desk.database.read() as connection:
        driver = connection.connection.driver_connection
        if desk.database.postgres:
            # Tables this small would be read whole.
            driver.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off")
        else:
            driver.set_progress_handler(lambda: work.append(1), 10)
        for statement, parameters in statements:
            if statement.startswith("SELECT") and desk.database.postgres:
                tally(
                    driver.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters).fetchone()[0][
                        0
                    ]["Plan"]
                )
            elif statement.startswith("SELECT"):
                driver.execute(statement, parameters).fetchall()
        if not desk.database.postgres:
            driver.set_progress_handler(None, 0)
    return sum(work)


def test_the_work_of_a_search_grows_far_slower_than_the_incidents(desk, send, post):
    def grow(numbers):
        send(
            *(
                post(f"help at {n} {'bridge' * (n % 20 == 0)}", source="x" if n % 30 else "sms")
                for n in numbers
            )
        )
        filters = ({"text": "help"}, {"text": "bridge"}, {"sources": ("sms",)}, {"needs": ("violence",)})
        return [
            rows_read(desk, lambda fields=fields: feed.incidents(desk, replace(QUEUE, **fields), limit=2))
            for fields in filters
        ]

    few, many = grow(range(100)), grow(range(100, 1000))
    assert few[0] > 0
    # FTS5 takes some steps for each of its segments, which multiply until it merges them.
    assert all(large <= 4 * small for small, large in zip(few, many, strict=True)), (few, many)
