"""The databases in kept/ were written by kept/make.py. Every release must open them, and work on."""

from contextlib import closing
from pathlib import Path

import pytest
from shorthand import drain
from sqlalchemy import select

from tocsin.core.incident import Filter
from tocsin.core.post import Post
from tocsin.core.settings import load_settings
from tocsin.core.settings.desk import DeskSettings
from tocsin.storage import backup
from tocsin.storage.database import Database, database_url
from tocsin.storage.desk import feed
from tocsin.storage.desk.desk import Desk
from tocsin.storage.desk.tables import corrections, incidents
from tocsin.storage.schema import dead_letters, posts
from tocsin.triage.reader import Reader

KEPT = Path(__file__).parent / "kept"


@pytest.mark.parametrize("name", ["sqlite-0006", "postgres-0006", "sqlite-0007", "postgres-0007"])
def test_an_earlier_database_opens_and_work_goes_on(name, request, assessor):
    if name.startswith("postgres"):
        request.getfixturevalue("postgres")
    with closing(Database(database_url(load_settings()))) as database:
        backup.restore(database, KEPT / f"{name}.zip")
        desk = Desk(database, Reader(DeskSettings()), DeskSettings())
        for wanted in (Filter(text="trapped"), Filter(needs=("medical",), statuses=("dispatched",))):
            found = feed.incidents(desk, wanted).items
            assert found and found == feed.changes(desk, 0, wanted).changed
        late = [Post(source="x", id=id, text="help") for id in "157"]  # stored, superseded, deleted
        repost = Post(source="x", id="9", text="RT trapped", repost_of="1")
        drain(database, load_settings(), assessor, [*late, repost])

        with database.read() as connection:
            levels = dict(connection.execute(select(posts.c.id, posts.c.level)).all())
            incident = connection.execute(select(incidents).where(incidents.c.id == 1)).one()
            assert levels == {"1": 3, "2": 3, "3": 3, "4": 0, "6": 1, "8": 2, "9": 3}
            assert (incident.size, incident.status, incident.dispatched_to) == (3, "dispatched", "Boat 2")
            assert connection.scalars(select(corrections.c.needs)).all() == [["rescue", "medical"]]
            assert len(connection.execute(select(dead_letters)).all()) == 1
