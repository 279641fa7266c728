"""Lose no plea: send posts while things break, then account for every one.

    python benchmarks/faults.py kafka|embedded [--posts 100000] [--seed 1] [--rounds 2]

Each round has every fault once, in an order drawn from the seed. The model is the tests' keyword model.
The full disk is a limit on file size, set on the running process, which needs Linux.
"""

import argparse
import json
import random
import resource
import signal
import time
from collections import Counter
from contextlib import closing, suppress

from kafka import KafkaProducer
from rig import Kafka, Postgres, Rig, invented, wait_for
from sqlalchemy import func, select

from tocsin.core.errors import StorageError
from tocsin.storage.desk import actions, corrections, tables
from tocsin.storage.desk.desk import Desk
from tocsin.storage.schema import dead_letters, pending, posts
from tocsin.triage.reader import Reader

SESSION_SECONDS = 4
IMPATIENT = {"BROKER__SESSION_SECONDS": SESSION_SECONDS, "WORKER__LEASE_SECONDS": 5}
RETWEETS = 4


def traffic(count, chance):
    """The rows to send. One in 400 is a plea with an address of its own, retweeted at other times."""
    texts = []
    for number in range(count // 400):
        plea = f"We are trapped on the roof at {number + 1} Mill Road, call 07700 9{number:05}"
        texts += [plea] + [f"RT @user{number}: {plea}"] * RETWEETS
    texts += (text.replace("trapped", "flood") for text in invented(count - len(texts), chance.random()))
    chance.shuffle(texts)
    return [{"id": str(number), "text": text} for number, text in enumerate(texts)]


class Trial:
    """Writes the posts to a growing file, a part before each fault, and plays an operator in between."""

    def __init__(self, rig, count, seed):
        self.rig, self.chance = rig, random.Random(seed)
        self.sent = traffic(count, self.chance)
        self.file = rig.folder / "posts.jsonl"
        self.file.touch()
        self.desk = Desk(rig.database, Reader(rig.settings.desk), rig.settings.desk)
        self.claimed, self.corrected, self.unreadable = set(), set(), 0
        self.unclean = False

    def run(self, rounds):
        self.begin()
        plan = [fault for _ in range(rounds) for fault in self.chance.sample(self.faults, len(self.faults))]
        size = -(-len(self.sent) // len(plan))
        for number, fault in enumerate(plan):
            before = self.rig.count(posts)
            self.rest = self.sent[number * size : (number + 1) * size]
            self.send(0.6)
            wait_for(lambda: self.rig.count(posts) > before, "posts to flow", 180)  # noqa: B023
            self.operate()
            print(f"{self.rig.count(posts):>8,} stored: {fault.__name__.replace('_', ' ')}", flush=True)
            fault()
            self.send(1)
        with suppress(AssertionError):  # the account says what is missing
            wait_for(self.settled, "the last posts", 180)
        self.end()
        return self.account()

    def send(self, share):
        cut = int(len(self.rest) * share)
        with self.file.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in self.rest[:cut])
        del self.rest[:cut]

    def settled(self):
        letters = self.rig.count(dead_letters) >= self.unreadable
        return letters and self.rig.count(posts) >= len(self.sent) and not self.rig.count(pending)

    def operate(self):
        incidents = tables.incidents.c
        free = select(incidents.id, incidents.lead).where(incidents.status == "open", incidents.level == 3)
        for id, lead in self.rig.rows(free.limit(3)):
            with suppress(StorageError):  # the operator saw it fail, so it is not owed
                actions.claim(self.desk, id, "amal")
                self.claimed.add(id)
                corrections.correct(self.desk, lead, "amal", needs=("rescue", "medical"))
                self.corrected.add(lead)

    def account(self):
        """Each check, and whether it holds."""
        rig, incidents, members = self.rig, tables.incidents.c, tables.members.c
        stored = rig.rows(select(posts.c.id, posts.c.text, posts.c.level))
        pleas = sum(row["text"].startswith("We are trapped") for row in self.sent)
        sizes = dict(rig.rows(select(incidents.id, incidents.size)))
        urgent = Counter(size for (size,) in rig.rows(select(incidents.size).where(incidents.level == 3)))
        held = {id for (id,) in rig.rows(select(incidents.id).where(incidents.holder == "amal"))}
        logs = [path.read_text() for path in rig.folder.glob("*.log")]
        untidy = [log for log in logs if "Traceback" in log or "Mill Road" in log]
        print(*untidy, sep="\n", end="")
        return {
            f"{len(self.sent):,} posts sent, {len(stored):,} stored, each once": (
                sorted((id, text) for id, text, _ in stored)
                == sorted((r["id"], r["text"]) for r in self.sent)
            ),
            "each is assessed": all(level is not None for _, _, level in stored),
            f"{self.unreadable} unreadable records, and no post, in dead letters": (
                rig.count(dead_letters) == self.unreadable
            ),
            f"{pleas} pleas, each one incident of {RETWEETS + 1} posts": urgent == {RETWEETS + 1: pleas},
            "each flagged post is in an incident, whose count is its members": (
                sizes == dict(rig.rows(select(members.incident, func.count()).group_by(members.incident)))
                and sum(sizes.values()) == sum(bool(level) for _, _, level in stored)
            ),
            f"{len(self.claimed)} claims kept": bool(self.claimed) and self.claimed <= held,
            f"{len(self.corrected)} corrections kept": (
                bool(self.corrected)
                and self.corrected <= {pk for (pk,) in rig.rows(select(tables.corrections.c.post_pk))}
            ),
            "no traceback and no post in any log": not untidy,
            "whatever was left alone kept running, and stopped cleanly": not self.unclean,
        }

    def end_process(self, process, number):
        if process.poll() is None:
            process.send_signal(number)
            if process.wait(60) == 0 or number == signal.SIGKILL:
                return
        self.unclean = True
        print(f"It ended with status {process.returncode}:\n{process.log.read_text()[-2000:]}")


class KafkaTrial(Trial):
    def __init__(self, rig, count, seed, postgres, kafka):
        super().__init__(rig, count, seed)
        self.postgres, self.kafka = postgres, kafka
        self.faults = [
            *(self.kill_a_worker, self.kill_the_ingest_agent, self.kill_the_broker, self.kill_the_database),
            *(self.add_a_worker, self.remove_a_worker, self.pause_a_worker, self.send_unreadable_records),
        ]

    def begin(self):
        self.workers = []
        self.add_a_worker()
        self.add_a_worker()
        self.ingest = self.rig.start("ingest", self.file, "--follow")

    def end(self):
        for process in (self.ingest, *self.workers):
            self.end_process(process, signal.SIGTERM)

    def add_a_worker(self):
        self.workers.append(self.rig.start("worker", FAKE_SECONDS_PER_POST=0.001))

    def remove_a_worker(self, number=signal.SIGTERM):
        worker = self.workers.pop(self.chance.randrange(len(self.workers)))
        wait_for(lambda: "Metrics" in worker.log.read_text())
        self.end_process(worker, number)

    def kill_a_worker(self):
        self.remove_a_worker(signal.SIGKILL)
        self.add_a_worker()

    def pause_a_worker(self):
        worker = self.chance.choice(self.workers)
        worker.send_signal(signal.SIGSTOP)
        self.send(0.5)
        time.sleep(2 * SESSION_SECONDS)
        worker.send_signal(signal.SIGCONT)

    def kill_the_ingest_agent(self):
        self.send(0.5)
        time.sleep(self.chance.uniform(0, 0.4))
        self.end_process(self.ingest, signal.SIGKILL)
        self.ingest = self.rig.start("ingest", self.file, "--follow")

    def kill_the_broker(self):
        self._outage(self.kafka)

    def kill_the_database(self):
        self._outage(self.postgres)

    def send_unreadable_records(self):
        with closing(
            KafkaProducer(bootstrap_servers=self.kafka.address, enable_idempotence=False)
        ) as producer:
            for junk in (b"\xff\xfe%d", b'{"type":"post","id":%d}', b'{"v":9,"n":%d}', b"[" * 5000 + b"%d"):
                producer.send(self.rig.settings.broker.topic, junk % self.unreadable).get(120)
                self.unreadable += 1

    def _outage(self, server):
        server.kill()
        self.send(0.5)
        time.sleep(self.chance.uniform(1, 3))
        server.start()


class EmbeddedTrial(Trial):
    def __init__(self, rig, count, seed):
        super().__init__(rig, count, seed)
        self.faults = [
            self.kill_the_process,
            self.kill_the_process,
            self.stop_the_process,
            self.fill_the_disk,
        ]

    def begin(self):
        arguments = ("run", self.file, "--follow", "--no-browser", "--port", 0)
        self.process = self.rig.start(*arguments, FAKE_SECONDS_PER_POST=0.001)

    def end(self):
        self.end_process(self.process, signal.SIGTERM)

    def kill_the_process(self, number=signal.SIGKILL):
        self.end_process(self.process, number)
        self.begin()

    def stop_the_process(self):
        self.kill_the_process(signal.SIGINT)

    def fill_the_disk(self):
        said = self.process.log.read_text().count("Waiting for it")
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (16_384, resource.RLIM_INFINITY))
        self.send(1)
        wait_for(lambda: self.process.log.read_text().count("Waiting for it") > said, "word of the full disk")
        time.sleep(1)
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runner", choices=["kafka", "embedded"])
    parser.add_argument("--posts", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=2)
    asked = parser.parse_args()
    if asked.runner == "kafka":
        with Postgres() as postgres, Kafka() as kafka, Rig(postgres.url, kafka.address, **IMPATIENT) as rig:
            checks = KafkaTrial(rig, asked.posts, asked.seed, postgres, kafka).run(asked.rounds)
    else:
        with Rig(**IMPATIENT) as rig:
            checks = EmbeddedTrial(rig, asked.posts, asked.seed).run(asked.rounds)
    for check, holds in checks.items():
        print("ok    " if holds else "FAILED", check)
    raise SystemExit(not all(checks.values()))


if __name__ == "__main__":
    main()
