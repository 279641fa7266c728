"""Posts a second on the CPU: Tocsin, beside sentence-transformers and the int8 engines running all of LaBSE.

    python benchmarks/speed.py traffic=traffic.jsonl.gz humaid=HumAID/ urgent=dev.jsonl arabic=dev_labeled.tsv

Each set is a file, or HumAID's folder. Retweets and copies are taken out first, so that no cache helps. A set
named `urgent` keeps only the posts that Tocsin flags. Needs the `bench` extra.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import peers

from tocsin.core.settings import load_settings
from tocsin.models import load
from tocsin.models.urgency.cleaning import clean
from tocsin.trainer.urgency.evaluate import texts_by_id
from tocsin.trainer.urgency.labels import read_texts, written_examples


def distinct_posts(path, most):
    texts = texts_by_id([path]).values() if path.is_dir() else [text for _, text in read_texts([path])]
    texts = list({clean(text): text for text in texts}.values())
    return random.Random(0).sample(texts, min(most, len(texts)))


def rate(work, texts, *more):
    began = time.perf_counter()
    work(texts, *more)
    return len(texts) / (time.perf_counter() - began)


def warm_model():
    """A new one for each set, so that it remembers none of its posts."""
    model = load()
    model.assess([example.text for example in written_examples()[::30]])
    return model


def classify(texts):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "posts.jsonl")
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        command = [Path(sys.executable).with_name("tocsin"), "classify", path, "--format", "jsonl"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def first_result():
    """The median of five, in seconds from starting the command to its row for a plea."""
    command, seconds = [Path(sys.executable).with_name("tocsin"), "classify", "-"], []
    for _ in range(5):
        began = time.perf_counter()
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdin.write(b"We are trapped on the roof\n")
            process.stdin.close()
            assert json.loads(process.stdout.readline())["urgent"]
            seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sets", nargs="*", metavar="NAME=PATH")
    parser.add_argument("--posts", type=int, default=15_000, help="the most of each set that Tocsin gets")
    parser.add_argument("--peer-posts", type=int, default=800, help="the most that a peer gets")
    arguments = parser.parse_args()
    named = (given.partition("=") for given in arguments.sets)
    sets = {name: distinct_posts(Path(path), arguments.posts) for name, _, path in named}
    sets = sets or {"written": [example.text for example in written_examples()]}
    if "urgent" in sets:
        sets["urgent"] = [
            t for t, a in zip(sets["urgent"], load().assess(sets["urgent"]), strict=True) if a.urgent
        ]

    cache, first = load_settings().folder("cache", "peers"), next(iter(sets.values()))
    trials = []
    for name, build in peers.INT8.items():
        peer = build(cache, first)
        peer(first[:64], 16)
        speed, size = max((rate(peer, first[:320], size), size) for size in (8, 16, 32))
        print(f"{name} int8, at its best batch size of {size}: {speed:,.0f} posts/s", flush=True)
        trials.append((name, peer, size))
    plain = peers.sentence_transformers(cache, first)
    plain(first[:8], 32)

    print(f"`tocsin classify` of one plea: {first_result():.1f} s")
    print("\n| set | posts | sentence-transformers | best int8 | Python API | ratios | `tocsin classify` |")
    print("| --- " * 7 + "|")
    for label, texts in sets.items():
        slow, some = rate(plain, texts[: arguments.peer_posts // 3], 32), texts[: arguments.peer_posts]
        _, name, peer, size = max((rate(peer, some, size), name, peer, size) for name, peer, size in trials)
        # In turns, because a shared machine's speed drifts.
        parts = [texts[turn::3] if len(texts) > 3000 else texts for turn in range(3)]
        turns = [
            (rate(peer, part[: arguments.peer_posts], size), rate(warm_model().assess, part))
            for part in parts
        ]
        fast, api = map(statistics.median, zip(*turns, strict=True))
        command = rate(classify, texts)
        print(
            f"| {label} | {len(texts):,} | {slow:,.0f} | {name} {fast:,.0f} | {api:,.0f} "
            f"| {api / slow:.1f}x, {api / fast:.1f}x | {command:,.0f} ({command / fast:.1f}x) |",
            flush=True,
        )


if __name__ == "__main__":
    main()
