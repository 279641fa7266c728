"""The console's queries at 20,000 stored posts and at 2 million, on SQLite and Postgres.

    python benchmarks/console.py --folder DIR [--only sqlite|postgres] [--copies 100] [--rounds 40]

The first run fills DIR, which takes some minutes and 6 GB; later runs only time. The small database is
20,000 invented posts, stored by the workers' own code: 1% urgent, of which half are closed, and 4% warnings.
The large one is those, and copies of them made in SQL, each copy an hour later than the last.
The two sizes take turns, so that whatever else the machine is doing weighs on both.
Where the small one cannot fill a page, the next line asks both for only as many rows as it has.
"""

import argparse
import itertools
import random
import shutil
import statistics
import sys
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg
from msgspec.structs import replace
from sqlalchemy import func, select

from tocsin.core.assessment import Assessment
from tocsin.core.incident import Filter
from tocsin.core.post import Post
from tocsin.core.settings.desk import DeskSettings
from tocsin.storage import posts as stored
from tocsin.storage.database import Database
from tocsin.storage.desk import actions, browse, feed, hooks, search, shortlist, tables
from tocsin.storage.desk.desk import Desk
from tocsin.storage.desk.terms import tag
from tocsin.storage.schema import posts
from tocsin.triage.reader import Reader

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fakes import LIBYAN
from servers import Postgres
from shorthand import QUEUE, WARNINGS

SMALL = 20_000
START = datetime(2025, 9, 11, tzinfo=UTC)
# Words that are planted in this share of the posts. "needle" is in three of the oldest, at any size.
PLANTED = {"water": 0.5, "bridge": 0.05, "clinic": 0.005, "مستشفى": 0.02, "屋顶": 0.02}


def invented():
    chance = random.Random(0)
    letters = ("abcdefghijklmnopqrstuvwxyz", "ابتجحدرزسشصطعفقكلمنهوي")
    vocabularies = [
        ["".join(chance.choices(own, k=chance.randint(2, 8))) for _ in range(30_000)] for own in letters
    ]
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, 30_001)))
    earlier = {level: [] for level in range(4)}
    for number in range(SMALL):
        level = chance.choices(range(4), (95, 4, 0.7, 0.3))[0]
        arabic = chance.random() < 0.3
        words = chance.choices(vocabularies[arabic], cum_weights=zipf, k=15)
        words += [word for word, share in PLANTED.items() if chance.random() < share]
        if number in (5, 50, 500):
            level, words = 3, [*words, "needle"]
        text = " ".join(words)
        if number > 500 and earlier[level] and chance.random() < 0.25:
            text = f"RT @someone: {chance.choice(earlier[level])}"
        elif number > 500:
            earlier[level].append(text)
        post = Post(
            source=chance.choices(("x", "bluesky", "sms"), (80, 19, 1))[0],
            id=str(number),
            text=text,
            author=f"user{chance.randrange(10**6)}",
            received_at=START + timedelta(hours=number / SMALL),
        )
        needs = chance.choices(("rescue", "food_water", "violence"), (70, 28, 2)) if level >= 2 else ()
        yield (
            post,
            Assessment(
                lang="ar" if arabic else "en",
                urgent=level >= 2,
                urgency=(0, 0.1, 0.5, 0.8)[level] + chance.random() * (0.05, 0.3, 0.4, 0.2)[level],
                level=level,
                needs=tuple(needs),
                votes={"lexical": level >= 2, "encoder": level >= 2},
                dialect=LIBYAN if arabic else None,
                model="invented",
            ),
        )


def fill_small(desk):
    everything, spent = list(invented()), 0
    for at in range(0, SMALL, 1000):
        batch = everything[at : at + 1000]
        with desk.database.write() as connection:
            added = stored.add(connection, batch)
            began = time.process_time()
            hooks.assessed(connection, desk.triage, added)
            spent += time.process_time() - began
    began = time.process_time()
    while hooks.tidy(desk.database):
        pass
    indexing = time.process_time() - began
    grouping, indexing = (round(seconds / SMALL * 1e6) for seconds in (spent, indexing))
    print(f"  CPU of this process for a post: grouping {grouping} µs, indexing {indexing} µs")
    for number, incident in enumerate(feed.incidents(desk, QUEUE, limit=SMALL).items):
        if number % 2 and "needle" not in incident.post.text:
            actions.resolve(desk, incident.id, "filler")
        elif number % 10 == 0:
            actions.dispatch(desk, incident.id, "filler", "a boat")


def multiply(desk, copies):
    postgres = desk.database.postgres
    with desk.database.write() as connection:
        run = connection.exec_driver_sql
        cases = connection.scalar(select(func.max(tables.incidents.c.id)))
        if postgres:
            search_index = run(
                "SELECT indexdef FROM pg_indexes WHERE indexname = 'post_terms_search'"
            ).scalar()
            run("DROP INDEX post_terms_search")
        # A copy must not keep the terms that name its original's place in the table, nor the needle.
        run("CREATE TABLE seeds (post_pk bigint PRIMARY KEY, terms text)")
        run("CREATE TABLE blocks (block bigint PRIMARY KEY, terms text)")
        blocks = [
            {tag("block", (bits, n << 10 >> bits)) for bits in search.BLOCKS}
            for n in range((SMALL * copies >> 10) + 1)
        ]
        dropped = set().union(*blocks, *search.query_of(Filter(text="needle"), labels=False))
        seeds = [
            (pk, " ".join(set(terms.split()) - dropped)) for pk, terms in run("SELECT * FROM post_terms")
        ]
        marks = "(%s, %s)" if postgres else "(?, ?)"
        run(f"INSERT INTO seeds VALUES {marks}", seeds)
        run(f"INSERT INTO blocks VALUES {marks}", [(n, " ".join(terms)) for n, terms in enumerate(blocks)])

    def copy(connection, table, where, **changed):
        names = [f'"{name}"' for name in table.c.keys()]  # noqa: SIM118
        values = [changed.get(name.strip('"'), name) for name in names]
        connection.exec_driver_sql(
            f"INSERT INTO {table.name} ({', '.join(names)}) "
            f"SELECT {', '.join(values)} FROM {table.name} WHERE {where}"
        )

    for n in range(1, copies):
        pk, case = n * SMALL, n * cases
        key = "decode(md5(random()::text), 'hex')" if postgres else "randomblob(16)"

        def later(name, hours=n):
            return (
                f"{name} + interval '{hours} hours'"
                if postgres
                else f"datetime({name}, '+{hours} hours') || '.000000'"
            )

        with desk.database.write() as connection:
            copy(
                connection,
                posts,
                f"pk <= {SMALL}",
                pk=f"pk + {pk}",
                key=key,
                received_at=later("received_at"),
            )
            copy(
                connection, tables.incidents, f"id <= {cases}",
                id=f"id + {case}", lead=f"lead + {pk}", rank=f"rank + {n}", raised_at=later("raised_at"),
            )  # fmt: skip
            copy(
                connection, tables.members, f"post_pk <= {SMALL}",
                post_pk=f"post_pk + {pk}", incident=f"incident + {case}", root=key,
                **{name: f"{name} / 2 + {n}" for name in ("digest", "stem", "author")},
            )  # fmt: skip
            copy(
                connection, tables.volume, f"start < {START.timestamp() + 3600:.0f}",
                start=f"start + {n * 3600}", first_post=f"first_post + {pk}", last_post=f"last_post + {pk}",
            )  # fmt: skip
            # One term of its own for each post, so that the vocabulary grows as a real one does.
            connection.exec_driver_sql(
                f"INSERT INTO post_terms SELECT post_pk + {pk}, "
                f"seeds.terms || ' ' || blocks.terms || ' u' || (post_pk + {pk}) "
                f"FROM seeds JOIN blocks ON block = (post_pk + {pk}) >> 10 ORDER BY post_pk"
            )
            shortlist.index(connection, range(case + 1, case + cases + 1))
    with desk.database.write() as connection:
        run = connection.exec_driver_sql
        run(f"UPDATE desk_clock SET last_incident = {cases * copies}")
        run("DROP TABLE seeds")
        run("DROP TABLE blocks")
        if postgres:
            run("SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL maintenance_work_mem = '1GB'")
            run(search_index)
            run(f"SELECT setval(pg_get_serial_sequence('posts', 'pk'), {SMALL * copies})")


def cases_of(desk):
    """Each gives the rows that it found."""

    def incidents(base=QUEUE, order="urgent", after=None, limit=50, **wanted):
        chosen = replace(base, **wanted)
        return lambda: feed.incidents(desk, chosen, order=order, after=after, limit=limit).items

    def all_posts(**wanted):
        return lambda: browse.posts(desk, Filter(**wanted)).items

    top = feed.incidents(desk, replace(QUEUE, statuses=("open",)), limit=1).items[0]
    middle = feed.incidents(desk, replace(QUEUE, levels=(2,)), limit=1).next
    cursor = feed.cursor(desk)

    def claim():
        return [actions.claim(desk, top.id, "timer"), actions.release(desk, top.id, "timer")]

    early = {"since": START + timedelta(minutes=10), "until": START + timedelta(minutes=20)}
    return {
        "feed": incidents(),
        "feed, a later page": incidents(after=middle),
        "feed, warnings": incidents(WARNINGS, "newest"),
        "feed, resolved": incidents(statuses=("resolved",)),
        "claim and release": claim,
        "changes": lambda: feed.changes(desk, cursor, QUEUE).changed,
        "one incident": lambda: feed.detail(desk, top.id).posts,
        "review": lambda: browse.review(desk, Filter()),
        "queue: common need": incidents(needs=("rescue",)),
        "queue: rare need": incidents(needs=("violence",)),
        "queue: language": incidents(langs=("ar",)),
        "queue: rare source": incidents(sources=("sms",)),
        "  the same, one row": incidents(sources=("sms",), limit=1),
        "queue: word in 50%": incidents(text="water"),
        "queue: word in 5%": incidents(text="bridge"),
        "  the same, three rows": incidents(text="bridge", limit=3),
        "queue: word in 3 posts": incidents(text="needle"),
        "warnings: word in 50%": incidents(WARNINGS, "newest", text="water"),
        "warnings: word in 5%": incidents(WARNINGS, "newest", text="bridge"),
        "posts": all_posts(),
        "posts: level and language": all_posts(levels=(1,), langs=("ar",)),
        "posts: rare source": all_posts(sources=("sms",)),
        "posts: status": all_posts(statuses=("resolved",)),
        "posts: ten old minutes": all_posts(**early),
        "posts: word in 50%": all_posts(text="water"),
        "posts: word in 0.5%": all_posts(text="clinic"),
        "posts: two words": all_posts(text="water bridge"),
        "posts: word and old time": all_posts(text="water", **early),
        "posts: Arabic": all_posts(text="المستشفي"),
        "posts: Chinese": all_posts(text="屋顶"),
        "posts: word in 3 posts": all_posts(text="needle"),
        "posts: word in none": all_posts(text="haystack"),
    }


def compare(small, large, rounds):
    print(f"{'':28}{'rows':>9}{'median ms':>16}{'ratio':>7}{'p95 ms':>8}{'fastest ms':>16}")
    for (name, one), other in zip(cases_of(small).items(), cases_of(large).values(), strict=True):
        rows, times = (len(one()), len(other())), ([], [])
        for _ in range(rounds):
            for call, taken in zip((one, other), times, strict=True):
                began = time.perf_counter()
                call()
                taken.append((time.perf_counter() - began) * 1000)
        few, many = map(statistics.median, times)
        p95 = statistics.quantiles(times[1], n=20)[-1]
        missed = "  missed" if many / few >= 2 or p95 >= 100 else ""
        fastest = "".join(f"{min(taken):8.1f}" for taken in times)
        figures = f"{few:8.1f}{many:8.1f}{many / few:7.2f}{p95:8.1f}{fastest}"
        print(
            f"{name:28}{rows[0]:5}{rows[1]:4}{figures}{missed}",
            flush=True,
        )


class KeptPostgres(Postgres):
    def __init__(self, folder):
        super().__init__(durable=True)
        if not folder.exists():
            shutil.move(self.folder, folder)
            if self._user:
                for path in (folder, *folder.rglob("*")):
                    shutil.chown(path, "nobody")
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder = folder

    def __exit__(self, *_):
        if self.process:
            self.process.terminate()
            self.process.wait()


def filled(stack, folder, server, copies):
    name = f"posts_{SMALL * copies}"
    done = folder / f"{name}.{'postgres' if server else 'sqlite'}.filled"
    url = f"{server.url.rpartition('/')[0]}/{name}" if server else f"sqlite:///{folder / name}.db"
    if not done.exists() and server:
        with psycopg.connect(server.url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE IF EXISTS {name}")
            admin.execute(f"CREATE DATABASE {name}")
    elif not done.exists():
        for left in folder.glob(f"{name}.db*"):
            left.unlink()
    database = stack.enter_context(closing(Database(url)))
    database.migrate()
    desk = Desk(database, Reader(DeskSettings()), DeskSettings())
    if not done.exists():
        print(f"Filling {SMALL * copies:,} posts", flush=True)
        fill_small(desk)
        if copies > 1:
            multiply(desk, copies)
        if server:
            with psycopg.connect(url, autocommit=True) as admin:
                admin.execute("VACUUM ANALYZE")  # as autovacuum would have by now
        done.touch()
    return desk


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--only", choices=("sqlite", "postgres"))
    parser.add_argument("--copies", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    folder = options.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    for kind in [options.only] if options.only else ["sqlite", "postgres"]:
        with ExitStack() as stack:
            server = stack.enter_context(KeptPostgres(folder / "postgres")) if kind == "postgres" else None
            small, large = (filled(stack, folder, server, copies) for copies in (1, options.copies))
            print(f"\n{kind}: {SMALL:,} posts, then {SMALL * options.copies:,}")
            compare(small, large, options.rounds)


if __name__ == "__main__":
    main()
