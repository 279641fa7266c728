"""A throwaway deployment for the stream's benchmarks: real processes on a real broker and database."""

import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import uuid
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sqlalchemy import func, select

from tocsin.agents.inbox import open_inbox
from tocsin.core.settings import Settings
from tocsin.storage.database import open_database, patiently

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from fakes import TOCSIN
from servers import Kafka, Postgres, free_port, scratch_database, wait_for

__all__ = ["Kafka", "Postgres", "Rig", "free_port", "invented", "servers", "wait_for"]

REAL = [sys.executable, "-c", "from tocsin.cli.main import main; main()"]
_WORDS = re.findall(
    r"\w+",
    "rain road town bridge morning match music school market river north people photo video today after news "
    "storm night train coffee family city power update closed open again thanks week station street football",
)


def invented(count, seed=0):
    """Distinct texts of a tweet's length. To the keyword model 1% are pleas, 4% warnings, and 15% unsure."""
    chance = random.Random(seed)
    for number in range(count):
        key = chance.choices(["trapped", "help", "warning", "flood", "and"], [0.2, 0.8, 4, 15, 80])[0]
        yield f"{' '.join(chance.choices(_WORDS, k=14))} {key} {number} #{chance.choice(_WORDS)}"


@contextmanager
def servers():
    """A Postgres URL and a broker's address: those of TOCSIN_TEST_POSTGRES and TOCSIN_TEST_KAFKA, or new."""
    with ExitStack() as stack:
        yield (
            os.environ.get("TOCSIN_TEST_POSTGRES") or stack.enter_context(Postgres(durable=True)).url,
            os.environ.get("TOCSIN_TEST_KAFKA") or stack.enter_context(Kafka(heap="1g")).address,
        )


class Rig(ExitStack):
    """An empty database, on SQLite unless given a Postgres server, and a new topic if given a broker."""

    def __init__(self, postgres=None, kafka=None, *, real_model=False, **variables):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(prefix="tocsin-rig-"))
        self.callback(shutil.rmtree, self.folder, ignore_errors=True)
        self.command = REAL if real_model else TOCSIN
        name = f"tocsin-rig-{uuid.uuid4().hex}"
        url = postgres and self.enter_context(scratch_database(postgres))
        ours = {"HOME": self.folder / "home", "DATABASE_URL": url, "KAFKA": kafka, "METRICS_PORT": "0"}
        ours |= {"BROKER__TOPIC": name, "BROKER__GROUP": name, "CONFIG": os.devnull} | variables
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith("TOCSIN_")}
        self.environment |= {f"TOCSIN_{key}": str(value) for key, value in ours.items() if value}
        with _environment(self.environment):
            self.settings = Settings()
        self.stop = threading.Event()
        self.callback(self.stop.set)
        self.database = self.enter_context(closing(open_database(self.settings)))
        self.inbox = self.enter_context(open_inbox(self.settings, self.stop, self.database))

    def start(self, *arguments, **variables):
        """The process has `log`, the path of its standard output and error."""
        path = self.folder / f"{arguments[0]}-{uuid.uuid4().hex[:6]}.log"
        environment = self.environment | {name: str(value) for name, value in variables.items()}
        with path.open("wb") as log:
            command = [*self.command, *map(str, arguments)]
            process = self.enter_context(subprocess.Popen(command, stdout=log, stderr=log, env=environment))
        self.callback(process.kill)
        process.log = path
        return process

    def run(self, *arguments):
        """Gives the standard output."""
        command = [*self.command, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", env=self.environment)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, query):
        def attempt():
            with self.database.read() as connection:
                return connection.execute(query).all()

        return patiently(attempt, self.stop)

    def count(self, table, *where):
        return self.rows(select(func.count()).select_from(table).where(*where))[0][0]


def metrics_url(process):
    def found():
        assert process.poll() is None, process.log.read_text()
        return re.search(r"http://\S+/metrics", process.log.read_text())

    return wait_for(found, "the service to start", 600)[0]


@contextmanager
def _environment(variables):
    before = os.environ.copy()
    os.environ.clear()
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
