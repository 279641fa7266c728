"""X's filtered stream. Recent search fills the gap after each disconnection."""

import threading
import time
from datetime import datetime, timedelta
from functools import partial

import msgspec

from ...core.post import now
from ...core.settings import Settings
from .. import watched
from ..options import Options
from ..outlet import Outlet, Position
from ..payload import at, parse
from ..retrying import Interrupted, keep_trying
from . import account
from .api import BadRequest
from .budget import CapReached
from .rules import keep_in_step

Gap = tuple[datetime, datetime]

_READ_UP_TO, _GAPS = "x", "x gaps"
# The stream delivers a post some seconds after its time, and not quite in order.
_OVERLAP = timedelta(seconds=30)
_FRESH_SECONDS = 5
_MOST_GAPS = 20


class _NothingToWatch(Exception):
    pass


class Stream:
    name = "x"
    live = True

    def __init__(self, account: account.Account) -> None:
        self._account = account
        self._rules: list[str] | None = None
        self._gaps: list[Gap] = []
        self._up_to: datetime | None = None
        self._idle_since = 0.0
        self._rules_lock, self._gaps_lock = threading.Lock(), threading.Lock()

    def run(self, outlet: Outlet) -> None:
        x = self._account
        self._gaps = msgspec.json.decode(outlet.state.position(_GAPS) or "[]", type=list[Gap])
        if kept := outlet.state.position(_READ_UP_TO):
            self._up_to = datetime.fromisoformat(kept)
        keep_trying(outlet, partial(self._set_rules, outlet))
        x.start(outlet)
        outlet.repeat(watched.REFRESH_SECONDS, partial(self._follow_keywords, outlet))
        outlet.repeat(1, partial(self._fill_gap, outlet))
        while True:
            x.await_work(outlet)
            try:
                keep_trying(outlet, partial(self._listen, outlet))
            except (CapReached, _NothingToWatch):
                # No gap: to read tomorrow what the cap held back would spend tomorrow's cap on stale posts.
                self._up_to = None
                outlet.give(Position(_READ_UP_TO, None))

    def _listen(self, outlet: Outlet) -> None:
        self._follow_keywords(outlet)
        try:
            self._account.api.listen(partial(self._connected, outlet), partial(self._line, outlet))
        except Interrupted as interruption:
            if interruption.kind == "http":
                self._rules = None  # X answers 409 once someone has deleted them
            raise
        finally:
            self._account.budget.settle()

    def _set_rules(self, outlet: Outlet) -> None:
        with self._rules_lock:
            wanted = self._account.queries(outlet)
            if wanted != self._rules:
                client = self._account.api.rules_client()
                with client.session:
                    try:
                        keep_in_step(client, wanted)
                    except BadRequest:
                        self._rules = wanted
                        raise
                self._rules = wanted

    def _follow_keywords(self, outlet: Outlet) -> None:
        """A keyword that X refuses must not end a stream that works."""
        try:
            self._set_rules(outlet)
        except BadRequest as refusal:
            outlet.trouble(None, f"{refusal} The earlier rules stay.")

    def _connected(self, outlet: Outlet) -> None:
        outlet.heard()
        if self._up_to:
            with self._gaps_lock:
                start = self._up_to - _OVERLAP
                if len(self._gaps) >= _MOST_GAPS:
                    start = min(start, self._gaps.pop()[0])
                self._gaps.append((start, now() + timedelta(seconds=1)))
                # Straight to the database: the gap must be on record before the position moves past it.
                outlet.state.keep_position(_GAPS, msgspec.json.encode(self._gaps).decode())
        self._read_up_to(now(), outlet)
        self._idle_since = time.monotonic()

    def _line(self, outlet: Outlet, line: bytes) -> None:
        x = self._account
        outlet.heard()
        outlet.pause(0)
        reply = parse(line)
        if tweet := at(reply, "data"):
            for post in x.take([tweet], at(reply, "includes"), outlet):
                self._read_up_to(min(post.created_at or now(), now()), outlet)
        elif not line.strip():
            x.budget.settle()
            # One that we did not wait for has lain in a buffer, and says nothing of the present.
            if time.monotonic() - self._idle_since > _FRESH_SECONDS:
                self._read_up_to(now(), outlet)
        elif not (at(reply, "errors") or at(reply, "title")):
            outlet.reject("A line of the stream is not a post.")
            raise Interrupted("closed", "The stream is garbled.")  # so that search finds what the line held
        if not x.budget.left():
            raise CapReached
        if self._rules == []:
            raise _NothingToWatch
        self._idle_since = time.monotonic()

    def _read_up_to(self, moment: datetime, outlet: Outlet) -> None:
        if self._up_to is None or moment > self._up_to:
            self._up_to = moment
            outlet.give(Position(_READ_UP_TO, moment.isoformat()))

    def _fill_gap(self, outlet: Outlet) -> None:
        """It spends at most half of what is left today, so that a long outage does not starve the stream."""
        x = self._account
        with self._gaps_lock:
            ripe = [gap for gap in self._gaps if gap[1] + account.INDEXING <= now()]
        if not ripe or not x.budget.left():
            return
        start, end = gap = ripe[-1]
        span = f"{start:%d %b %H:%M} to {end:%d %b %H:%M} UTC"
        try:
            spare = x.budget.left() // 2
            x.search(x.queries(outlet), start, end, outlet, spare)
        except CapReached:
            outlet.trouble(None, f"The daily cap leaves no room for the oldest posts of {span}.")
        except BadRequest as refusal:
            outlet.trouble(None, f"The posts of {span} cannot be searched for. {refusal}")
        outlet.flush()
        with self._gaps_lock:
            self._gaps = [other for other in self._gaps if other != gap]
            outlet.state.keep_position(_GAPS, msgspec.json.encode(self._gaps).decode())


def open_source(settings: Settings, options: Options) -> Stream:
    return Stream(account.Account(settings, options))
