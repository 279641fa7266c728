"""X's recent search, as a source: for an app whose one stream is in use, or to reach back in time."""

from datetime import datetime, timedelta

from ...core.post import now
from ...core.settings import Settings
from ..options import Options
from ..outlet import Outlet, Position
from . import account
from .budget import CapReached

_HEARD_EVERY_SECONDS = 30


class Search:
    name = "x-search"
    live = True

    def __init__(self, account: account.Account) -> None:
        self._account = account

    def run(self, outlet: Outlet) -> None:
        x = self._account
        x.start(outlet)
        reach = timedelta(hours=x.settings.search_hours)
        kept, _, destination = (outlet.state.position(self.name) or "").partition(" ")
        start = datetime.fromisoformat(kept) if kept else None
        if start and destination != outlet.destination:
            start = min(start, now() - reach)
        while True:
            x.await_work(outlet)
            end = (now() - account.INDEXING).replace(microsecond=0)
            start = start or end - reach
            outlet.give(Position(self.name, f"{start.isoformat()} {outlet.destination}"))
            try:
                x.search(x.queries(outlet), start, end, outlet)
            except CapReached:
                # To read tomorrow all that the cap held back would spend tomorrow's cap on stale posts.
                start = None
                outlet.give(Position(self.name, None))
            else:
                start = max(start, end)
                outlet.give(Position(self.name, f"{start.isoformat()} {outlet.destination}"))
                self._rest(x.settings.search_seconds, outlet)

    def _rest(self, seconds: float, outlet: Outlet) -> None:
        while seconds > 0:
            outlet.heard()
            outlet.pause(min(seconds, _HEARD_EVERY_SECONDS))
            seconds -= _HEARD_EVERY_SECONDS


def open_source(settings: Settings, options: Options) -> Search:
    return Search(account.Account(settings, options))
