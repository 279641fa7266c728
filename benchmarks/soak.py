"""An hour at a steady rate, with each service's memory sampled. It fails if any keeps growing. Linux only.

    python benchmarks/soak.py [--minutes 60] [--rate 50] [--file FILE] [--embedded]

FILE is any file of posts, and brings in the real model. Every text is new, so caches fill to their limits.
Retention is cut to five minutes, so that removal runs too.
"""

import argparse
import itertools
import json
import re
import statistics
import time
from contextlib import nullcontext
from pathlib import Path

import httpx
from pipeline import texts_of
from rig import Rig, metrics_url, servers, wait_for

from tocsin.storage.schema import dead_letters, pending

# Between the third quarter of the run and the last, by which time everything is warm.
MOST_GROWTH_MB = 10


def megabytes(process):
    assert process.poll() is None, process.log.read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def soak(rig, asked):
    file, seconds = rig.folder / "posts.jsonl", int(asked.minutes * 60)
    file.touch()
    if asked.embedded:
        services = {"run": rig.start("run", file, "--follow", "--no-browser")}
    else:
        services = {name: rig.start(name) for name in ("worker", "serve")}
        services["ingest"] = rig.start("ingest", file, "--follow")
    urls = [metrics_url(process) for process in services.values()]
    texts = enumerate(texts_of(asked.file, asked.rate * seconds))
    samples, began = {name: [] for name in services}, time.monotonic()
    for second in range(seconds):
        time.sleep(max(0, began + second - time.monotonic()))
        with file.open("a") as out:
            out.writelines(
                json.dumps({"id": str(n), "text": text}) + "\n"
                for n, text in itertools.islice(texts, asked.rate)
            )
        for name, process in services.items():
            samples[name].append(megabytes(process))
        if second % max(1, seconds // 12) == 0:
            sizes = "  ".join(f"{name} {sizes[-1]:.0f} MB" for name, sizes in samples.items())
            print(f"{second / 60:5.1f} min  {sizes}  pending {rig.count(pending)}", flush=True)

    def stored():
        return float(
            re.search(r"^tocsin_posts_stored_total (\S+)", httpx.get(urls[0], timeout=60).text, re.M)[1]
        )

    wait_for(lambda: stored() == asked.rate * seconds and not rig.count(pending), "the last posts", 600)
    print(f"{stored():,.0f} posts stored and assessed, {rig.count(dead_letters)} dead letters")
    flat = True
    for name, sizes in samples.items():
        quarters = [statistics.median(sizes[seconds * n // 4 : seconds * (n + 1) // 4]) for n in range(4)]
        flat &= quarters[3] - quarters[2] < MOST_GROWTH_MB
        print(f"{name}: MB by quarter {', '.join(f'{size:.0f}' for size in quarters)}; peak {max(sizes):.0f}")
    return flat


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--rate", type=int, default=50)
    parser.add_argument("--file")
    parser.add_argument("--embedded", action="store_true")
    asked = parser.parse_args()
    variables = {"WORKER__RETENTION_DAYS": 5 / 1440, "CONSOLE__PORT": "0"}
    with (
        nullcontext(()) if asked.embedded else servers() as places,
        Rig(*places, real_model=bool(asked.file), **variables) as rig,
    ):
        flat = soak(rig, asked)
    print("flat" if flat else "GROWING")
    raise SystemExit(not flat)


if __name__ == "__main__":
    main()
