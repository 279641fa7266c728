"""What the console's server costs: each kind of request over HTTP, and each open live stream.

    python benchmarks/api.py [--posts 5000] [--rounds 50] [--streams 20]

The posts are invented, and the model is the tests' keyword model. CPU is that of the whole process, so it
includes the client's.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path

import httpx

from tocsin.core.post import Post, now
from tocsin.core.settings import Settings
from tocsin.storage.database import open_database
from tocsin.storage.desk.hooks import tidy
from tocsin.web.access import accounts, credentials
from tocsin.web.server import serving

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fakes import FakeAssessor
from shorthand import drain

QUEUE = "level=2&level=3&status=open&status=claimed"
IDLE_SECONDS = 5


def requests():
    since = f"{now() - timedelta(hours=8):%Y-%m-%dT%H:%M:%SZ}"
    return {
        "who am I": ("GET", "/session"),
        "queue": ("GET", f"/incidents?{QUEUE}"),
        "search": ("GET", f"/incidents?{QUEUE}&q=canal"),
        "incident": ("GET", "/incidents/1"),
        "claim": ("POST", "/incidents/1/claim"),
        "posts": ("GET", "/posts"),
        "pins": ("GET", f"/pins?{QUEUE}"),
        "chart": ("GET", f"/chart?since={since}"),
        "hand-over": ("GET", f"/shift?since={since}"),
    }


def idle_share():
    began = time.process_time()
    time.sleep(IDLE_SECONDS)
    return (time.process_time() - began) / IDLE_SECONDS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--posts", 5000), ("--rounds", 50), ("--streams", 20)):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("TOCSIN_")]:
        del os.environ[name]
    with ExitStack() as stack:
        settings = Settings(home=stack.enter_context(tempfile.TemporaryDirectory()))
        database = stack.enter_context(closing(open_database(settings)))
        texts = (f"{'rain' if n % 20 else 'trapped'} at {n} Canal Road" for n in range(options.posts))
        posts = [Post(source="x", id=str(n), text=text, lat=7, lon=80) for n, text in enumerate(texts)]
        drain(database, settings, FakeAssessor(), posts)
        while tidy(database):
            pass
        url = stack.enter_context(serving(settings, database, None, 0)).url
        headers = {
            "Authorization": f"Bearer {credentials.issue(database, 'token', accounts.owner(database), None)}"
        }
        client = stack.enter_context(
            httpx.Client(base_url=f"{url}/api", headers=headers, timeout=60, trust_env=False)
        )
        print(f"{'':12}{'median ms':>10}{'p95 ms':>10}{'CPU ms':>10}")
        for name, request in requests().items():
            client.request(*request).raise_for_status()
            began = time.process_time()
            times = [client.request(*request).elapsed.total_seconds() * 1000 for _ in range(options.rounds)]
            cpu = (time.process_time() - began) * 1000 / options.rounds
            median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
            print(f"{name:12}{median:10.1f}{p95:10.1f}{cpu:10.1f}")
        print(f"At rest: {idle_share():.1%} of a core")
        for _ in range(options.streams):
            stack.enter_context(client.stream("GET", f"/live?{QUEUE}"))
        print(f"At rest, with {options.streams} streams open: {idle_share():.1%} of a core")


if __name__ == "__main__":
    main()
