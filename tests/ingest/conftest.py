"""Running a source in this process, on a real database, with its waits cut short."""

import threading
from contextlib import closing

import pytest
from servers import wait_for

from tocsin.core.errors import TocsinError
from tocsin.core.handover import Stopped
from tocsin.core.post import Edit, Post
from tocsin.core.settings import Settings, load_settings
from tocsin.ingest import watched
from tocsin.ingest.options import Options
from tocsin.ingest.running import open_sources, run_sources
from tocsin.storage.database import open_database
from tocsin.storage.sources import SourceStore

# Nothing listens on port 1, so a test that names no server of its own reaches none.
NOWHERE = {"x": {"url": "http://127.0.0.1:1"}, "bluesky": {"url": "ws://127.0.0.1:1"}}


class Hurried(threading.Event):
    """Notes how long each thread meant to wait, and hardly waits."""

    def __init__(self):
        super().__init__()
        self.waits = []

    def wait(self, timeout=None):
        if timeout:
            self.waits.append((threading.current_thread(), timeout))
        return super().wait(timeout and min(timeout, 0.02))


class Run:
    """A running source, and its inbox. The inbox is away while `open` is clear."""

    def __init__(self, source, state, destination, room):
        self.messages, self.destination, self.room = [], destination, room
        self.stop, self.open = Hurried(), threading.Event()
        self.open.set()
        self.error = self.outlet = self._reader = None
        self._source = source
        self.name, self.live = source.name, source.live
        self._thread = threading.Thread(target=self._run, args=(state,), daemon=True)
        self._thread.start()
        wait_for(lambda: self.outlet)

    def run(self, outlet):
        self._reader, self.outlet = threading.current_thread(), outlet
        self._source.run(outlet)

    def _run(self, state):
        try:
            run_sources([self], self, state, self.stop)
        except TocsinError as error:
            self.error = str(error)

    def put(self, messages):
        if len(self.messages) >= self.room:
            self.open.clear()
        while not self.open.wait(0.02):
            if self.stop.is_set():
                raise Stopped("Stopped.")
        self.messages += messages

    @property
    def posts(self):
        return [m.post if isinstance(m, Edit) else m for m in self.messages if isinstance(m, Post | Edit)]

    @property
    def texts(self):
        return [post.text for post in self.posts]

    @property
    def waits(self):
        return [seconds for thread, seconds in self.stop.waits if thread is self._reader]

    def until(self, count):
        wait_for(lambda: len(self.messages) >= count or not self._thread.is_alive(), f"{count} messages", 60)
        assert len(self.messages) >= count, self.error
        return self

    def finished(self):
        self._thread.join(60)
        assert not self._thread.is_alive()
        return self

    def stopped(self):
        self.stop.set()
        return self.finished()


@pytest.fixture(scope="session")
def _empty_database(tmp_path_factory):
    settings = Settings.model_construct(home=tmp_path_factory.mktemp("empty"))
    open_database(settings).close()
    return (settings.home / "tocsin.db").read_bytes()


@pytest.fixture
def state(_empty_database):
    settings = load_settings()
    (settings.folder() / "tocsin.db").write_bytes(_empty_database)
    with closing(open_database(settings)) as database:
        yield SourceStore(database)


@pytest.fixture
def start(state, monkeypatch):
    """`start("bluesky", {"keywords": ["flood"]}, lang=["ar"])`: a SOURCE, its settings and its options."""
    monkeypatch.setattr(watched, "REFRESH_SECONDS", 0.05)
    runs = []

    def start(argument, sources=None, destination="", room=float("inf"), **options):
        settings = Settings(sources=NOWHERE | (sources or {}))
        [source] = open_sources([str(argument)], settings, Options(**options))
        runs.append(Run(source, state, destination, room))
        return runs[-1]

    yield start
    for run in runs:
        run.stopped()


@pytest.fixture
def read(start, tmp_path):
    """`read("a.csv", content)` saves a file and reads it to its end."""

    def read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return start(tmp_path / name, **options).finished()

    return read
