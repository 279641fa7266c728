"""A desk on each database, fed through the workers' own two steps."""

from itertools import count

import pytest
from shorthand import QUEUE, drain

from tocsin.core.post import Post
from tocsin.core.settings import load_settings
from tocsin.storage.desk import feed, hooks
from tocsin.storage.desk.desk import Desk
from tocsin.triage.reader import Reader


@pytest.fixture
def desk(database):
    settings = load_settings().desk
    return Desk(database, Reader(settings), settings)


@pytest.fixture
def post():
    """`post("text", author="amal")`, with an id of its own."""
    ids = count(1)
    return lambda text, **fields: Post(**{"source": "x", "id": str(next(ids)), "text": text} | fields)


@pytest.fixture
def send(database, assessor, post):
    """Stores, assesses and indexes messages, or bare texts."""

    def run(*messages):
        drain(database, load_settings(), assessor, [post(m) if isinstance(m, str) else m for m in messages])
        while hooks.tidy(database):
            pass

    return run


@pytest.fixture
def queue(desk):
    return lambda wanted=QUEUE, **options: feed.incidents(desk, wanted, **options).items


@pytest.fixture
def plea(send, post, queue):
    """One open incident of level 3, from the post with id `plea`."""
    send(
        post(
            "Five of us are trapped on the roof at 12 Canal Street, call 091 234 5678",
            id="plea",
            author="amal",
        )
    )
    return queue()[0]


@pytest.fixture
def state(desk):
    return lambda incident: feed.detail(desk, getattr(incident, "id", incident)).incident
