"""What the routes work with."""

import threading
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from ..core.handover import Inbox
from ..core.settings import Settings
from ..storage.database import Database
from ..storage.desk.desk import Desk
from ..triage.reader import Reader
from .access.attempts import Attempts
from .watch import Watch


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    inbox: Inbox
    reader: Reader
    desk: Desk
    watch: Watch
    attempts: Attempts = field(default_factory=Attempts)
    stop: threading.Event = field(default_factory=threading.Event)


def assemble(settings: Settings, database: Database, inbox: Inbox) -> Context:
    reader = Reader(settings.desk)
    desk = Desk(database, reader, settings.desk)
    return Context(settings, database, inbox, reader, desk, Watch(database, desk))


async def _of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Here = Annotated[Context, Depends(_of)]
