"""A real console on a free port, with a worker's two steps behind it, and callers and browsers for it."""

import itertools
import threading
from contextlib import ExitStack, closing

import httpx
import pytest
from fakes import FakeAssessor
from playwright.sync_api import expect, sync_playwright
from programs import program

from tocsin.agents.embedded import EmbeddedInbox
from tocsin.agents.filing import Filing
from tocsin.agents.steps import Steps
from tocsin.core.post import Post, now
from tocsin.core.settings import load_settings
from tocsin.core.source_state import Heartbeat
from tocsin.storage import liveness, schema
from tocsin.storage.database import open_database
from tocsin.storage.sources import SourceStore
from tocsin.web.access import accounts, credentials
from tocsin.web.server import serving

QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
expect.set_options(timeout=60_000)


class Site:
    def __init__(self, stack):
        self._stack, self._serving, self._ids = stack, stack.enter_context(ExitStack()), itertools.count(1)
        self._users, self._port = set(), 0
        self.settings = load_settings()
        self.database = stack.enter_context(closing(open_database(self.settings)))
        model = FakeAssessor()
        self._steps = Steps(Filing(self.database, self.settings, threading.Event()), lambda: model)
        self._inbox = EmbeddedInbox(self._steps)
        self.beat()
        self.start()
        stack.callback(self.stop)

    def start(self):
        """On the same port, if it has run before."""
        self.console = self._serving.enter_context(
            serving(self.settings, self.database, self._inbox, self._port)
        )
        self.url = self.console.url
        self._port = httpx.URL(self.url).port

    def stop(self):
        self._serving.close()

    def beat(self, **changes):
        """A worker and a source report that they are well, for the rest of the test."""
        later = now().replace(year=now().year + 1, day=1)
        state = {"name": "bluesky", "live": True, "status": "live", "heard_at": later, "beat_at": later}
        SourceStore(self.database).beat(Heartbeat(**state | changes))
        with self.database.write() as connection:
            liveness.beat(connection, "worker-1", "fake-1", 0)
            connection.execute(schema.workers.update().values(seen_at=later))

    def post(self, *texts, **fields):
        self._inbox.put([Post(source="x", id=str(next(self._ids)), text=text, **fields) for text in texts])
        while self._steps.assess():
            pass

    def user(self, name, role="operator"):
        if name not in self._users:
            self._users.add(accounts.add(self.database, name, role))
        return name

    def client(self, name=None, role="operator", **options):
        """With a name, it sends that user's token."""
        client = self._stack.enter_context(
            httpx.Client(base_url=self.url, timeout=60, trust_env=False, **options)
        )
        if name:
            token = credentials.issue(self.database, "token", self.user(name, role), None)
            client.headers["Authorization"] = f"Bearer {token}"
        return client

    def link(self, name, role="operator"):
        return credentials.sign_in_link(self.database, self.url, self.user(name, role))


@pytest.fixture
def open_site(monkeypatch):
    """`open_site(DESK__CLAIM_MINUTES=1)` serves with those settings."""
    with ExitStack() as stack:

        def start(**settings):
            for name, value in settings.items():
                monkeypatch.setenv(f"TOCSIN_{name}", str(value))
            return Site(stack)

        yield start


@pytest.fixture
def site(open_site):
    return open_site()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET_CHROMIUM)


@pytest.fixture
def visit(browser):
    """`visit(url)` opens a browser of its own. A script error or a breach of the CSP fails the test."""
    faults = []
    with ExitStack() as stack:

        def start(url, **options):
            options = {"viewport": {"width": 1360, "height": 860}} | options
            page = stack.enter_context(browser.new_context(**options)).new_page()
            page.set_default_timeout(60_000)
            page.on("pageerror", lambda error: faults.append(error.stack))
            page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
            page.goto(url)
            return page

        yield start
    assert not faults
