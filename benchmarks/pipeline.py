"""The stream's speed, through real Kafka, Faust and Postgres, incidents included.

    python benchmarks/pipeline.py rate [--posts 300000]      with the model's time left out
    python benchmarks/pipeline.py model FILE                 beside `tocsin classify`; and the labels agree
    python benchmarks/pipeline.py latency [FILE] [--rate N]  from acceptance to the console's live stream
    python benchmarks/pipeline.py overload [FILE]            a new plea behind 100,000 pending posts

FILE is any file of posts, and brings in the real model. Without one, the posts are invented and the model
is the tests' keyword model. `--embedded` takes SQLite and no Kafka for `latency` and `overload`.
"""

import argparse
import itertools
import json
import os
import re
import statistics
import threading
import time
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import httpx
from rig import Rig, free_port, invented, metrics_url, servers, wait_for
from sqlalchemy import func, select

from tocsin.core.post import Post
from tocsin.ingest.files.batches import read_posts
from tocsin.ingest.options import Options
from tocsin.storage.schema import pending, posts, workers

FAUST_ALONE = 6500  # events a second through an agent that does nothing, on the same two cores
PLEA = (
    "Please help, we are trapped on the roof at {} Probe Street, the water is rising and my son is bleeding"
)


def texts_of(file, count):
    """A file that is too short goes round again, with a number added so that no cache knows the text."""
    if not file:
        return invented(count)
    texts = [post.text for batch in read_posts(file, Options(), 2048) for post, error in batch if not error]
    rounds = ((f"{text} {n}" if n else text for text in texts) for n in itertools.count())
    return itertools.islice(itertools.chain.from_iterable(rounds), count)


def publish(rig, texts):
    numbered = enumerate(texts)
    while batch := [
        Post(source="x", id=str(n), text=text, author=f"u{n}") for n, text in itertools.islice(numbered, 2000)
    ]:
        rig.inbox.put(batch)


def await_all(rig, worker, count):
    """Gives the time at which the last was assessed. To ask the worker costs it least."""
    with httpx.Client(timeout=60) as client:
        url = metrics_url(worker)
        while (
            sum(map(float, re.findall(r"^tocsin_posts_assessed_total\S* (\S+)", client.get(url).text, re.M)))
            < count
        ):
            time.sleep(0.25)
    return rig.rows(select(func.max(posts.c.assessed_at)))[0][0].timestamp()


def ready_worker(rig):
    """A worker that has joined the group and has assessed one post."""
    worker = rig.start("worker")
    rig.inbox.put([Post(source="warm-up", id="0", text=PLEA.format(0))])
    await_all(rig, worker, 1)
    return worker


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def rate(places, asked):
    texts = list(invented(asked.posts))
    with Rig(*places) as rig:
        worker = ready_worker(rig)
        began, cpu = time.time(), cpu_seconds(worker)
        publish(rig, texts)
        speed = len(texts) / (await_all(rig, worker, len(texts) + 1) - began)
        print(f"Kafka to Postgres: {speed:,.0f} posts/s, {speed / FAUST_ALONE:.1f}x Faust's")
        print(f"the worker's own CPU time: {(cpu_seconds(worker) - cpu) / len(texts) * 1e6:.0f} µs a post")
    with Rig(*places) as rig:
        publish(rig, texts)
        began = time.time()
        took = await_all(rig, rig.start("worker"), len(texts)) - began
        print(f"catching up on {len(texts):,}, from a cold start: {took:.1f} s")


def model(places, asked):
    with Rig(*places, real_model=True) as rig:
        one = rig.folder / "one.txt"
        one.write_text(PLEA.format(0) + "\n")
        times = []
        for file in (
            one,
            one,
            asked.file,
        ):  # the first warms the disk's cache, and the second is the start-up
            began = time.perf_counter()
            output = rig.run("classify", file, "--format", "jsonl")
            times.append(time.perf_counter() - began)
        expected = labels(output)
        alone = len(expected) / (times[2] - times[1])
        print(f"tocsin classify     {alone:>8,.0f} posts/s, start-up left out")

        worker = ready_worker(rig)
        rig.run("ingest", asked.file)
        ended = await_all(rig, worker, len(expected) + 1)
        [(began,)] = rig.rows(select(func.min(posts.c.received_at)).where(posts.c.source != "warm-up"))
        speed = len(expected) / (ended - began.timestamp())
        print(f"Kafka to Postgres   {speed:>8,.0f} posts/s, {speed / alone:.0%} of that")
        compare("Kafka, Faust and Postgres", expected, rig)
    with Rig(real_model=True) as rig:
        rig.run("run", asked.file, "--once")
        compare("the embedded runner", expected, rig)


def labels(output):
    return {(row["id"], row["text"]): row for row in map(json.loads, output.split("\n")[:-1])}


def compare(runner, expected, rig):
    stored = labels(rig.run("export", "--all", "--format", "jsonl"))
    both = [(row, stored[key]) for key, row in expected.items() if key in stored]

    def label(row):
        dialect = row["dialect"] and (row["dialect"]["country"], row["dialect"]["province"])
        return dialect, *(row[name] for name in ("lang", "urgent", "level", "needs", "votes", "model"))

    same = sum(label(one) == label(other) for one, other in both)
    drift = max(abs(one["urgency"] - other["urgency"]) for one, other in both)
    print(
        f"{runner}: {len(both):,} of {len(expected):,} stored, "
        f"{same:,} with classify's labels, urgency within {drift:.1g}"
    )


@contextmanager
def console(rig):
    """Gives the times at which numbered pleas reach an operator's live stream."""
    port, seen, open_ = free_port(), {}, threading.Event()
    rig.run("users", "add", "watcher", "--role", "viewer", "--no-password")
    headers = {"Authorization": f"Bearer {rig.run('users', 'token', 'watcher').strip()}"}
    rig.start("serve", TOCSIN_CONSOLE__PORT=port)

    def listen():
        url = f"http://127.0.0.1:{port}/api/live"
        while not rig.stop.wait(0.2):
            with (
                suppress(httpx.TransportError),
                httpx.stream("GET", url, headers=headers, timeout=60) as stream,
            ):
                for line in stream.raise_for_status().iter_lines():
                    open_.set()
                    for number in re.findall(r"at (\d+) Probe Street", line):
                        seen.setdefault(int(number), time.time())

    threading.Thread(target=listen, daemon=True).start()
    wait_for(open_.is_set, "the console")
    yield seen


def probe(number):
    return Post(source="probe", id=str(number), text=PLEA.format(number))


def latency(places, asked):
    speed, ticks = asked.rate or (300 if asked.file else 5000), asked.seconds * 20
    texts = iter(list(texts_of(asked.file, speed * asked.seconds)))
    with Rig(*places, real_model=bool(asked.file)) as rig, console(rig) as seen:
        ready_worker(rig)
        began, sent = time.time(), {}
        for tick in range(1, ticks + 1):
            # A plea counts from when it was due, so that a sender that falls behind hides nothing.
            sent[tick] = began + tick / 20
            time.sleep(max(0, sent[tick] - time.time()))
            load = enumerate(itertools.islice(texts, speed // 20))
            rig.inbox.put([*(Post(source="x", id=f"{tick}-{n}", text=text) for n, text in load), probe(tick)])
        wait_for(lambda: seen.keys() >= sent.keys(), "every plea to reach the console", 600)
    waits = [seen[number] - at for number, at in sent.items()]
    cuts = statistics.quantiles(waits, n=100, method="inclusive")
    print(
        f"at {speed:,} posts/s, {len(waits)} pleas: "
        f"median {cuts[49]:.2f} s, p99 {cuts[98]:.2f} s, worst {max(waits):.2f} s"
    )


def overload(places, asked):
    with Rig(*places, real_model=bool(asked.file)) as rig, console(rig) as seen:
        # The keyword model is slowed to an encoder's pace on two cores, so that a backlog can form.
        worker = rig.start("worker", FAKE_SECONDS_PER_POST=0.005)
        wait_for(lambda: rig.count(workers), "the worker", 600)
        texts = texts_of(asked.file, 10**7) if asked.file else (f"flood {text}" for text in invented(10**7))
        numbers, sent = itertools.count(), 0
        while rig.count(pending) < asked.pending:
            rig.inbox.put(
                [Post(source="x", id=str(next(numbers)), text=t) for t in itertools.islice(texts, 10_000)]
            )
            sent += 10_000
            wait_for(lambda: worker.poll() is None and rig.count(posts) >= sent, "step 1", 600)  # noqa: B023
        for number in range(1, 6):
            waiting, began = rig.count(pending), time.time()
            rig.inbox.put([probe(number)])
            wait_for(lambda: number in seen, "the plea", 600)  # noqa: B023
            print(f"behind {waiting:,} posts, a plea reached the console in {seen[number] - began:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    measures = {measure.__name__: measure for measure in (rate, model, latency, overload)}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("file", nargs="?")
    parser.add_argument("--posts", type=int, default=300_000)
    parser.add_argument("--pending", type=int, default=100_000)
    parser.add_argument("--rate", type=int)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--embedded", action="store_true")
    asked = parser.parse_args()
    if asked.measure == "model" and not asked.file:
        parser.error("model needs a FILE")
    with nullcontext(()) if asked.embedded else servers() as places:
        measures[asked.measure](places, asked)


if __name__ == "__main__":
    main()
