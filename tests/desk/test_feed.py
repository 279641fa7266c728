import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from shorthand import QUEUE

from tocsin.core.incident import Filter
from tocsin.core.post import now
from tocsin.storage import arrivals
from tocsin.storage.desk import actions, browse, corrections, export, feed, hooks, search, summary

SEARCHES = {
    "أَحْمَد مُحَاصَرٌ بالقاهرة محاصر": ["احمد", "القاهره", "قاهرة", "ﺃﺣﻤﺪ"],
    "İSKENDERUN'da ENKAZ altında help": ["iskenderun", "Iskenderun", "ALTINDA", "enka"],
    "ගංවතුරෙන් ශ්‍රී ලංකාව help": ["ගංවතුර", "ශ්රී"],
    "ବନ୍ୟାରେ ଫସିଛୁ help": ["ବନ୍ୟା"],
    "我们被困在屋顶上 help": ["屋顶", "困", "被困在"],
    "ช่วยด้วยน้ำท่วมบ้าน help": ["น้ำท่วม", "บ้าน"],
    "서울에서 갇혔어요 help": ["서울"],
    "help ٠٩١ ٢٣٤ ٥٦٧٨ #DernaFloods 🆘": ["0912345678", "+218 91 234 5678", "floods", "🆘", "derna 091"],
}


def pages(fetch):
    found, after = [], None
    while True:
        page = fetch(after)
        found += page.items
        if (after := page.next) is None:
            return found


def test_search_works_in_any_script(desk, send, queue):
    send(*SEARCHES)
    nothing = ["屋困", "ගව", "100%", "!!!", '" OR *', "help nothing", "\0\ud800"]
    for text, searches in [*SEARCHES.items(), (None, nothing)]:
        for sought in searches:
            wanted, expected = Filter(text=sought), [text] if text else []
            assert [one.post.text for one in queue(wanted)] == expected, sought
            assert [post.text for post in browse.posts(desk, wanted).items] == expected, sought


def test_every_view_agrees_on_every_filter(desk, send, post, queue):
    send("help first", post("محاصر هنا", source="bluesky"), post("bleeding", lang="fr"), "warning")
    actions.claim(desk, queue(Filter(text="first"))[0].id, "ann")
    middle = now()
    send("need water")
    for wanted, expected in [
        (Filter(levels=(1, 3)), {"محاصر هنا", "bleeding", "warning"}),
        (Filter(needs=("medical", "food_water")), {"bleeding", "need water"}),
        (Filter(langs=("fr", "ar"), needs=("rescue",)), {"محاصر هنا"}),
        (Filter(dialects=("maghreb",)), {"محاصر هنا"}),
        (Filter(dialects=("EG",)), set()),
        (Filter(sources=("bluesky",)), {"محاصر هنا"}),
        (Filter(statuses=("claimed",)), {"help first"}),
        (Filter(holder="ann", text="help"), {"help first"}),
        (Filter(since=middle), {"need water"}),
        (Filter(until=middle, levels=(2,)), {"help first"}),
    ]:
        assert {one.post.text for one in queue(wanted)} == expected, wanted
        assert {one.post.text for one in feed.changes(desk, 0, wanted).changed} == expected, wanted
        assert {post.text for post in browse.posts(desk, wanted).items} == expected, wanted
        for rows in (export.rows, export.incident_rows):
            assert {row["text"] for row in rows(desk, wanted)} == expected, wanted
    choices = browse.choices(desk)
    assert (choices.langs, choices.sources) == (["ar", "en", "fr"], ["bluesky", "x"])


def test_pages_give_each_incident_once_most_urgent_first(desk, send, queue):
    send(*(f"{'trapped' if n % 3 else 'help'} at house {n} {'odd' * (n % 7 == 0)}" for n in range(40)))
    actions.claim(desk, 5, "ann")
    for wanted in (QUEUE, Filter(text="house"), Filter(needs=("other",)), Filter(text="odd")):
        whole = queue(wanted)
        assert [one.level for one in whole] == sorted((one.level for one in whole), reverse=True)
        assert pages(lambda after, w=wanted: feed.incidents(desk, w, after=after, limit=3)) == whole
        newest = pages(lambda after, w=wanted: feed.incidents(desk, w, order="newest", after=after, limit=3))
        assert newest == sorted(whole, key=lambda one: -one.id)
    assert len(whole) == 6


def test_a_search_finds_every_post_however_its_matches_are_spread(desk, send, monkeypatch):
    monkeypatch.setattr(search, "BLOCKS", (2, 4, 6))
    monkeypatch.setattr(search, "_MOST_HITS", 8)
    texts = [f"post {n} {'early' * (n < 90)} {'rare' * (n % 70 == 3)}" for n in range(300)]
    send(*texts)
    for word in ("early", "rare", "post"):
        found = pages(lambda after, w=word: browse.posts(desk, Filter(text=w), after=after, limit=40))
        assert [post.text for post in found] == [text for text in reversed(texts) if word in text]


def test_a_search_says_how_many_posts_it_cannot_see_yet(desk, assessor, post):
    with desk.database.write() as connection:
        arrivals.store(connection, desk.triage, [(post("chatter"), assessor.assess(["chatter"])[0])])
    assert browse.posts(desk, Filter(text="chatter")).unindexed == 1
    assert len(list(export.rows(desk, Filter(text="chatter")))) == 1
    hooks.tidy(desk.database)
    page = browse.posts(desk, Filter(text="chatter"))
    assert (len(page.items), page.unindexed) == (1, 0)


def test_a_console_that_follows_the_changes_misses_nothing_that_workers_commit_at_once(desk, assessor, post):
    def work(messages):
        for message in messages:
            with desk.database.write() as connection:
                arrivals.store(connection, desk.triage, [(message, assessor.assess([message.text])[0])])

    seen, cursor, pause = set(), 0, threading.Event()
    with ThreadPoolExecutor(3) as pool:
        workers = [pool.submit(work, [post(f"help at {n} {m}") for m in range(8)]) for n in range(3)]
        finished = False
        while not finished:
            finished = all(worker.done() for worker in workers)
            news = feed.changes(desk, cursor, QUEUE)
            seen, cursor = seen | {one.id for one in news.changed}, news.cursor
            pause.wait(0.005)
    assert len(seen) == 24


def test_changes_name_what_has_left_the_filter(desk, plea):
    cursor = feed.cursor(desk)
    actions.resolve(desk, plea.id, "ann")
    news = feed.changes(desk, cursor, QUEUE)
    assert (news.changed, news.gone, news.reset) == ([], [plea.id], False)


def test_a_cursor_that_is_too_old_or_foreign_is_told_to_reload(desk, plea, monkeypatch):
    actions.resolve(desk, plea.id, "ann")
    cursor = feed.cursor(desk)
    monkeypatch.setattr(hooks, "GRACE", timedelta(0))
    for _ in range(2):
        with desk.database.write() as connection:
            hooks.expire(connection, desk.triage, now())
    assert feed.changes(desk, cursor, QUEUE).reset
    assert feed.changes(desk, 10**20, QUEUE).reset
    assert not feed.changes(desk, feed.cursor(desk), QUEUE).reset


def test_the_chart_counts_levels_and_needs_at_any_scale(desk, send, post):
    earlier = now() - timedelta(hours=3)
    send(post("bleeding", received_at=earlier), "chatter", "more chatter", "help")
    for span in (timedelta(hours=4), timedelta(days=20), timedelta(days=4000)):
        buckets = summary.chart(desk, Filter(since=now() - span)).buckets
        assert len(buckets) <= 62
        assert [sum(bucket.levels[level] for bucket in buckets) for level in range(4)] == [2, 0, 1, 1]
        assert sum(bucket.needs["medical"] for bucket in buckets) == 1
    found = browse.posts(desk, Filter(until=earlier + timedelta(seconds=1))).items
    assert [one.text for one in found] == ["bleeding"]


def charted(desk, **wanted):
    chart = summary.chart(desk, Filter(since=now() - timedelta(hours=4), **wanted))
    levels = [sum(bucket.levels[level] for bucket in chart.buckets) for level in range(4)]
    return levels, sum(bucket.needs["medical"] for bucket in chart.buckets), chart.cut_at


def test_the_chart_follows_the_filters_and_the_corrections(desk, send, post, queue):
    old = post("help at the old bridge", received_at=now() - timedelta(hours=5))
    send(old, post("bleeding by the bridge", source="sms"), "a calm bridge", "help", "محاصر في القبو")
    assert charted(desk, text="bridge") == ([1, 0, 0, 1], 1, None)
    assert charted(desk, text="bridge", sources=("x",)) == ([1, 0, 0, 0], 0, None)
    assert charted(desk, langs=("ar",)) == ([0, 0, 0, 1], 0, None)
    assert charted(desk, levels=(2,)) == ([0, 0, 1, 0], 0, None)
    actions.claim(desk, queue(Filter(needs=("medical",)))[0].id, "ann")
    assert charted(desk, statuses=("claimed",)) == ([0, 0, 0, 1], 1, None)
    [calm] = browse.posts(desk, Filter(text="calm")).items
    corrections.correct(desk, calm.pk, "ann", level=2, needs=["medical"])
    assert charted(desk, needs=("medical",)) == ([0, 0, 1, 1], 2, None)


def test_a_chart_of_too_many_matches_says_how_far_back_it_counts(desk, send, post, monkeypatch):
    times = [now() - timedelta(hours=hours) for hours in (3, 2, 1)]
    for time in times:
        send(post("a calm bridge", received_at=time))
    monkeypatch.setattr(summary, "MOST_CHARTED", 3)
    assert charted(desk, text="bridge") == ([3, 0, 0, 0], 0, None)
    monkeypatch.setattr(summary, "MOST_CHARTED", 2)
    assert charted(desk, text="bridge") == ([2, 0, 0, 0], 0, times[1])
    assert charted(desk) == ([3, 0, 0, 0], 0, None)


def test_a_moved_pin_stays_where_the_operator_put_it(desk, send, post):
    send(post("trapped in the cellar", lat=32.76, lon=22.63), "محاصر في القبو")
    [pin] = feed.pins(desk, QUEUE)  # and none for the dialect
    actions.move(desk, pin.incident, "ann", 32.5, 22.5, "The mill")
    send(post("trapped in the cellar #flood", lat=32.76, lon=22.63))
    assert [(one.place.name, one.place.lat) for one in feed.pins(desk, QUEUE)] == [("The mill", 32.5)]
