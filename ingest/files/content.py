"""A file's content as it arrives: unzipped, decoded, and within limits."""

import io
import os
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import AnyStr

import webencodings

from ...core.errors import InputError

# A twarc page of 500 posts with all their expansions is about 3 million characters.
MAX_RECORD = 8_000_000
TOO_LONG = f"it is longer than {MAX_RECORD:,} characters"
# Archives of posts shrink 5 to 20 times, and the format's own limit is 1,032.
MAX_RATIO = 400
# Decoded text never holds a lone surrogate, so this cannot be mistaken for content.
LONG_LINE = "\udcfe"

_CHUNK = 1 << 16
_GZIP_SLACK = 1 << 20
_ENDLESS = 32 * MAX_RECORD


class Replaced(Exception):
    """The file that was being followed has been cut short, or another has taken its name."""


class Content:
    """`wait`, if given, is called at the end of the file, which is then read on as it grows."""

    def __init__(self, path: str, wait: Callable[[], None] | None = None) -> None:
        self._path, self._wait = path, wait
        try:
            self.file = io.BufferedReader(io.FileIO(0 if path == "-" else path, closefd=path != "-"))
        except OSError as error:
            raise InputError(f"It cannot be opened: {error.strerror}.") from None
        self._stat = os.fstat(self.file.fileno())
        self.regular = path != "-" and stat.S_ISREG(self._stat.st_mode)
        """It can be read again, as a pipe cannot."""

    def done(self) -> float | None:
        return min(1, self.file.tell() / self._stat.st_size) if self.regular and self._stat.st_size else None

    def chunks(self) -> Iterator[bytes]:
        first, chunks = peek(self._raw(), b"", lambda head: len(head) >= 4 or b"\n" in head)
        return _gunzip(chunks) if first.startswith(b"\x1f\x8b") else chunks

    def _raw(self) -> Iterator[bytes]:
        wait, last = self._wait if self.regular else None, b""
        try:
            while True:
                # By content, because a file that is written anew may be longer than it was when we look.
                if wait and os.pread(self.file.fileno(), len(last), self.file.tell() - len(last)) != last:
                    raise Replaced
                if chunk := self.file.read1(_CHUNK):
                    last = (last + chunk)[-_CHUNK:]
                    yield chunk
                elif not wait:
                    return
                elif self._rotated() and not self.file.peek(1):
                    raise Replaced
                else:
                    wait()
        except OSError as error:
            raise InputError(f"It cannot be read: {error.strerror}.") from None

    def _rotated(self) -> bool:
        """The writer of a log goes on with the old file until it has begun the new one."""
        try:
            named = Path(self._path).stat()
        except FileNotFoundError:
            return False
        return named.st_size > 0 and not os.path.samestat(named, self._stat)


def decoded(chunks: Iterable[bytes], encoding: str | None) -> Iterator[str]:
    """A byte-order mark outranks `encoding`. A bad byte becomes U+FFFD."""
    try:
        return iter(webencodings.iter_decode(chunks, encoding or "utf-8")[0])
    except LookupError:
        raise InputError(
            f"There is no encoding {encoding!r}. Name it as in windows-1252 or latin1."
        ) from None


def peek(
    chunks: Iterator[AnyStr], head: AnyStr, enough: Callable[[AnyStr], bool]
) -> tuple[AnyStr, Iterator[AnyStr]]:
    """The start of `chunks`, and all of them again. It waits for no more than `enough`."""
    for chunk in chunks:
        head += chunk
        if enough(head) or len(head) >= _CHUNK:
            break
    return head, chain([head], chunks)


def _gunzip(chunks: Iterable[bytes]) -> Iterator[bytes]:
    inflater, slack = None, _GZIP_SLACK
    for chunk in chunks:
        while chunk := chunk if inflater else chunk.lstrip(b"\0"):
            inflater = inflater or zlib.decompressobj(wbits=31)
            try:
                data = inflater.decompress(chunk, slack + MAX_RATIO * len(chunk) + 1)
            except zlib.error:
                raise InputError("Its gzip data is damaged. Copy or download it again.") from None
            used, chunk = len(chunk) - len(inflater.unused_data), inflater.unused_data
            slack = min(slack + MAX_RATIO * used - len(data), _GZIP_SLACK)
            if slack < 0:
                raise InputError(
                    f"It unzips to more than {MAX_RATIO} times its size. If it is sound, unzip it first."
                )
            yield from (data[start : start + _CHUNK] for start in range(0, len(data), _CHUNK))
            if inflater.eof:
                inflater = None
    if inflater:
        raise InputError("Its gzip data is cut short. Copy or download it again.")


def lines(texts: Iterable[str]) -> Iterator[str]:
    """With their ends. A line past the limit is never held whole, and comes as `LONG_LINE`."""
    return chain.from_iterable(_lines(texts))


def _lines(texts: Iterable[str]) -> Iterator[list[str]]:
    begun: list[str] = []
    size = 0
    after_return = False
    for text in texts:
        # Not `str.splitlines`, which also cuts at characters that a post may hold, such as U+2028.
        whole = io.StringIO(text[after_return and text.startswith("\n") :], newline="").readlines()
        after_return = text.endswith("\r")
        rest = whole.pop() if whole and not whole[-1].endswith(("\n", "\r")) else ""
        if whole:
            whole[0] = LONG_LINE + "\n" if size > MAX_RECORD else "".join([*begun, whole[0]])
            begun, size = [], 0
            yield whole
        size += len(rest)
        if size <= MAX_RECORD:
            begun.append(rest)
        refuse_endless(size)
    if size:
        yield [LONG_LINE if size > MAX_RECORD else "".join(begun)]


def refuse_endless(size: int) -> None:
    if size > _ENDLESS:
        raise InputError(f"It has a record of more than {_ENDLESS:,} characters, so it is no file of posts.")
