"""Writes backups of a small invented database, as this release stores it, for every later release to open.

Run it once for each released schema, and never change the files of a released one.
"""

import os
import sys
import tempfile
import threading
from contextlib import closing, nullcontext
from datetime import UTC, datetime
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))

from fakes import FakeAssessor  # noqa: E402
from servers import Postgres, scratch_database  # noqa: E402
from shorthand import drain  # noqa: E402

from tocsin.agents.inbox import open_inbox  # noqa: E402
from tocsin.core.post import Deletion, Edit, Post  # noqa: E402
from tocsin.core.settings import Settings  # noqa: E402
from tocsin.storage import backup  # noqa: E402
from tocsin.storage.database import Database, known_revisions, sqlite_url  # noqa: E402
from tocsin.storage.desk import actions, corrections, hooks  # noqa: E402
from tocsin.storage.desk.desk import Desk  # noqa: E402
from tocsin.triage.reader import Reader  # noqa: E402
from tocsin.web.access import accounts  # noqa: E402

AT = datetime(2027, 1, 1, 12, tzinfo=UTC)
PLEA = "We are trapped on the roof at 3 Mill Road, call 07700 900123"


def post(id, text, **more):
    return Post(source="x", id=id, text=text, received_at=AT, **more)


def fill(database):
    settings = Settings.model_construct()
    drain(database, settings, FakeAssessor(), [post("1", PLEA, author="noor", lat=32.76, lon=22.64)])
    rest = [
        post("2", PLEA, repost_of="1"),
        post("3", "انا محاصر في البيت"),
        post("4", "a quiet day"),
        Edit(post=post("6", "storm warning"), edited_at=AT, replaces=("5",)),
        Deletion(source="x", id="7"),
        post("", "a dead letter"),
    ]
    drain(database, settings, FakeAssessor(), rest)
    with open_inbox(settings, threading.Event(), database) as inbox:
        inbox.put([post("8", "help, still pending")])
    desk = Desk(database, Reader(settings.desk), settings.desk)
    accounts.add(database, "amal", "operator", "an invented password")
    actions.claim(desk, 1, "amal")
    actions.dispatch(desk, 1, "amal", to="Boat 2")
    corrections.correct(desk, 1, "amal", needs=("rescue", "medical"))
    while hooks.tidy(database):
        pass


def main():
    server = os.environ.get("TOCSIN_TEST_POSTGRES")
    with (
        tempfile.TemporaryDirectory() as folder,
        nullcontext() if server else Postgres() as started,
        scratch_database(server or started.url) as postgres,
    ):
        for kind, url in {"sqlite": sqlite_url(Path(folder) / "tocsin.db"), "postgres": postgres}.items():
            with closing(Database(url)) as database:
                database.migrate()
                fill(database)
                path = HERE / f"{kind}-{known_revisions()[-1]}.zip"
                path.unlink(missing_ok=True)
                backup.save(database, path)


if __name__ == "__main__":
    main()
