"""How fast a file becomes posts, and that memory does not grow with it.

    python benchmarks/files.py [--rows 1000000] [--formats csv,jsonl,json,txt,csv.gz,xlsx]

Each file is read by the real source in a process of its own, and packed into Kafka records that go nowhere.
It is read at a tenth of its rows and then whole. A workbook, which is slower, has a tenth as many rows.
"""

import argparse
import csv
import gzip
import json
import resource
import subprocess
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path

COLUMNS = ("id", "text", "created_at", "author", "lang")


def rows(count):
    sample = [
        json.loads(line) for line in files("tocsin.ingest").joinpath("sample.jsonl").read_bytes().splitlines()
    ]
    start = datetime(2027, 1, 2, tzinfo=UTC)
    for n in range(count):
        post = sample[n % len(sample)]
        at = (start + timedelta(seconds=n)).isoformat()
        yield str(19 * 10**17 + n), f"{post['text']} {n}", at, post["author"], "en"


def write(path, count):
    if path.suffix == ".xlsx":
        import xlsxwriter

        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for line, row in enumerate([COLUMNS, *rows(count)]):
                sheet.write_row(line, 0, row)
        return
    text = {"encoding": "utf-8", "newline": ""}
    with gzip.open(path, "wt", 1, **text) if path.suffix == ".gz" else path.open("w", **text) as file:
        objects = (json.dumps(dict(zip(COLUMNS, row, strict=True))) for row in rows(count))
        if path.suffix == ".txt":
            file.writelines(row[1] + "\n" for row in rows(count))
        elif path.suffix == ".jsonl":
            file.writelines(item + "\n" for item in objects)
        elif path.suffix == ".json":
            file.writelines(("," if n else "[") + item for n, item in enumerate(objects))
            file.write("]")
        else:
            csv.writer(file).writerow(COLUMNS)
            csv.writer(file).writerows(rows(count))


def measure(path):
    from tocsin.core import record
    from tocsin.core.settings import Settings
    from tocsin.ingest.options import Options
    from tocsin.ingest.running import open_sources, run_sources
    from tocsin.storage.database import open_database
    from tocsin.storage.sources import SourceStore

    class Nowhere:
        def put(self, messages):
            list(record.pack(messages))

    settings = Settings.model_construct(home=Path(path).with_name("home"))
    sources, state = open_sources([path], settings, Options()), SourceStore(open_database(settings))
    wall, cpu = time.perf_counter(), time.process_time()
    [outlet] = run_sources(sources, Nowhere(), state, threading.Event())
    print(outlet.posts, time.perf_counter() - wall, time.process_time() - cpu, peak_megabytes())


def peak_megabytes():
    """On Linux `ru_maxrss` starts from the parent's, so the kernel's own figure for this process is used."""
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--formats", default="csv,jsonl,txt")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        measure(arguments.measure)
        return
    print(f"{'format':8}{'rows':>11}{'file MB':>9}{'rows/s':>10}{'rows/CPU s':>12}{'peak MB':>9}")
    for suffix in arguments.formats.split(","):
        most = arguments.rows // (10 if suffix == "xlsx" else 1)
        for count in (most // 10, most):
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder) / f"posts.{suffix}", count)
                answer = subprocess.check_output([sys.executable, __file__, "--measure", path])
                posts, wall, cpu, peak = map(float, answer.split())
                assert posts == count, f"{posts} of {count} rows were read"
                size = path.stat().st_size / 10**6
                print(f"{suffix:8}{count:11,}{size:9.0f}{count / wall:10,.0f}{count / cpu:12,.0f}{peak:9.0f}")


if __name__ == "__main__":
    main()
