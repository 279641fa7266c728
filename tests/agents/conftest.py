import threading

import pytest
from sqlalchemy import select

from tocsin.agents.embedded import EmbeddedInbox
from tocsin.agents.filing import Filing
from tocsin.agents.steps import Steps
from tocsin.core.settings import load_settings
from tocsin.storage.schema import posts


class Line:
    """The two steps, turned by hand."""

    def __init__(self, database, model):
        self.database, self.model = database, model
        self.steps = Steps(Filing(database, load_settings(), threading.Event()), lambda: self.model)

    def put(self, *messages):
        EmbeddedInbox(self.steps).put(messages)

    def run(self, *messages):
        self.put(*messages)
        while self.steps.assess():
            pass

    def rows(self, table=posts):
        with self.database.read() as connection:
            return connection.execute(select(table).order_by(*table.primary_key)).all()


@pytest.fixture
def line(database, assessor):
    return Line(database, assessor)
