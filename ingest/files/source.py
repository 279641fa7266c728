"""A file, or standard input, as a source."""

import logging
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path

from msgspec import structs

from ...core.errors import InputError
from ...core.post import Edit, Message, Post, now
from ..options import Options
from ..outlet import Outlet, Position
from ..times import Times
from .content import Content, Replaced
from .posts import Posts
from .row import Row
from .rows import content_rows, file_name, read_rows

log = logging.getLogger(__name__)

_MARK_EVERY = 500
_POLL_SECONDS = 0.2
_ROWS_FOR_DATE_ORDER = 200_000
_LONGEST_PAUSE = 60


class _Differs(Exception):
    """The file does not begin with the rows that its position stands for."""


class FileSource:
    """Its position is a count of rows and their checksum, so it holds only for a file that still has them.

    A file that was read to its end keeps none: to read it again is harmless, and to skip it might not be.
    """

    def __init__(self, path: str, options: Options) -> None:
        self.name, self.live = file_name(path), options.follow and path != "-"
        self._path, self._options = path, options
        Times(options.date_order, options.timezone)
        if Path(path).is_dir():
            raise InputError(f"{path} is a folder. Name the files in it, as in {Path(path) / '*.csv'}.")

    def run(self, outlet: Outlet) -> None:
        # A new topic has none of the rows that went to the old one.
        key = f"file {Path(self._path).resolve()} {outlet.destination}"
        position = None if self._options.from_start else outlet.state.position(key)
        while True:
            try:
                return _Pass(self._path, self._options, outlet, key).read(position)
            except (_Differs, Replaced):
                log.info("%s has changed, so it is read from its start.", self.name)
                position = None


class _Pass:
    """One reading of a file, from its start."""

    def __init__(self, path: str, options: Options, outlet: Outlet, key: str) -> None:
        self._path, self._options, self._outlet, self._key = path, options, outlet, key
        self._content = Content(path, self._wait if options.follow else None)
        self._count = self._checksum = self._marked = self._taken = 0
        self._skipping = False
        self._paced: tuple[datetime, float] | None = None

    def read(self, position: str | None) -> None:
        outlet, options = self._outlet, self._options
        times = Times(options.date_order, options.timezone, self._times if self._content.regular else None)
        posts = Posts(options, times)
        outlet.heard()
        with self._content.file, closing(content_rows(self._content, self._path, options)) as rows:
            if position and self._content.regular:
                self._skip(rows, position)
            for row in rows:
                self._take(row, posts)
        outlet.give(Position(self._key, None))
        outlet.done = 1
        if times.assumed_utc:
            log.info("%s: times that name no zone are taken as UTC. See --timezone.", outlet.name)
        if self._count and not self._taken:
            raise InputError("None of its rows could be read.")

    def _take(self, row: Row, posts: Posts) -> None:
        try:
            message = posts.message(row, str(self._count + 1))
        except InputError as error:
            self._outlet.reject(f"{row.where} is left out: {error}.")
        else:
            if posts.flaws:
                self._outlet.flaw(f"{row.where}: {'; '.join(posts.flaws)}.")
            if self._options.speed:
                message = self._paced_to(message, self._options.speed)
            self._outlet.give(message, len(message.text) if isinstance(message, Post) else 1000)
            self._taken += 1
        self._tally(row)
        if self._count % _MARK_EVERY == 0:
            self._mark()

    def _tally(self, row: Row) -> None:
        self._count += 1
        values = (
            (value for value in row.fields.values() if type(value) is str)
            if row.typed
            else row.fields.values()
        )
        self._checksum = zlib.crc32("".join(values).encode(errors="replace"), self._checksum)

    def _position(self) -> str:
        settings = zlib.crc32(
            repr(replace(self._options, speed=None, follow=False, from_start=False)).encode()
        )
        return f"{self._count} {self._checksum} {settings}"

    def _mark(self) -> None:
        self._outlet.heard()
        self._outlet.done = None if self._options.follow else self._content.done()
        if self._content.regular and self._marked != self._count:
            self._marked = self._count
            self._outlet.give(Position(self._key, self._position()))

    def _skip(self, rows: Iterator[Row], position: str) -> None:
        self._skipping = True
        for row in islice(rows, int(position.split()[0])):
            self._tally(row)
        if self._position() != position:
            raise _Differs
        self._skipping, self._marked, self._taken = False, self._count, self._count
        log.info("%s: going on after row %d. See --from-start.", self._outlet.name, self._count)

    def _wait(self) -> None:
        if self._skipping:
            raise _Differs
        self._mark()
        self._outlet.pause(_POLL_SECONDS)

    def _paced_to(self, message: Message, speed: float) -> Message:
        """Keep the gaps between the posts' own times. A row with a stray year must not hold up the rest."""
        post = message.post if isinstance(message, Edit) else message
        if not isinstance(post, Post) or post.created_at is None:
            return message
        last, due = self._paced or (post.created_at, time.monotonic())
        due += min(max((post.created_at - last).total_seconds() / speed, 0), _LONGEST_PAUSE)
        self._paced = max(post.created_at, last), due
        if (pause := due - time.monotonic()) > 0.01:
            self._mark()
            self._outlet.pause(pause)
        return structs.replace(message, received_at=now()) if isinstance(message, Post) else message

    def _times(self) -> Iterator[str]:
        posts = Posts(self._options, Times())
        with suppress(InputError):
            yield from map(
                posts.written_time, islice(read_rows(self._path, self._options), _ROWS_FOR_DATE_ORDER)
            )
