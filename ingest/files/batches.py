"""A file's texts in batches, for whoever wants an answer for every row."""

import logging
import threading
from collections.abc import Iterator

from ...core.errors import InputError
from ...core.post import Deletion, Edit, Post
from ..buffer import Buffer
from ..options import Options
from ..times import Times
from .posts import Posts
from .rows import file_name, read_rows

log = logging.getLogger(__name__)

Read = tuple[Post, str | None]
"""A row's post; or a stand-in with its id or number, and why it could not be read."""

_REPORTS = 100


def read_posts(path: str, options: Options, size: int) -> Iterator[list[Read]]:
    """Batches of up to `size`, read ahead in a thread. From a slow pipe, each has what has come so far."""
    buffer: Buffer[Read] = Buffer(size)
    faults: list[Exception] = []

    def read() -> None:
        try:
            for item in _read(path, options):
                buffer.add(item, len(item[0].text))
        except Exception as error:
            faults.append(error)
        finally:
            buffer.close()

    threading.Thread(target=read, daemon=True).start()
    try:
        yield from filter(None, buffer.batches())
    finally:
        buffer.abandon()
    if faults:
        raise faults[0]


def _read(path: str, options: Options) -> Iterator[Read]:
    posts, name = Posts(options, Times()), file_name(path)
    number = unread = reported = 0
    for number, row in enumerate(read_rows(path, options), 1):
        try:
            message = posts.message(row, str(number), details=False)
        except InputError as error:
            unread += 1
            report = f"{row.where} cannot be read: {error}."
            yield Post(source="file", id=posts.written_id(row) or str(number), text=""), report
        else:
            report = f"{row.where}: {'; '.join(posts.flaws)}." if posts.flaws else ""
            if not isinstance(message, Deletion):
                yield message.post if isinstance(message, Edit) else message, None
        if report and (reported := reported + 1) <= _REPORTS:
            log.warning("%s: %s", name, report)
    if reported > _REPORTS:
        log.warning("%s: %d more such rows. In all, %d could not be read.", name, reported - _REPORTS, unread)
    if number and unread == number:
        raise InputError(f"{name}: None of its rows could be read.")
