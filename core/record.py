"""The Kafka record: one message in JSON, or an array of them. docs/architecture.md gives the format."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any, Literal, get_type_hints

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from .post import MAX_ID, MAX_TEXT, Deletion, Edit, Message, Post, now

MAX_RECORD = 990_000  # bytes: just under what a Kafka broker takes by default
MAX_MESSAGES = 10_000
MAX_VERSIONS = 100  # X allows five edits
FULL_RECORD = 100_000  # bytes: past this an array saves nothing more, and a worker holds many at once


class Unreadable(Struct, frozen=True):
    payload: bytes
    reason: str
    origin: str = ""


class _Version(Struct):
    v: Literal[1] = 1


_encode = msgspec.json.Encoder().encode
_versions = msgspec.json.Decoder(list[_Version] | _Version).decode
_messages = msgspec.json.Decoder(list[Message] | Message).decode

_DETAILS = {
    name: get_type_hints(Post)[name]
    for name in ("author", "url", "lang", "created_at", "received_at", "lat", "lon", "media")
}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# The closing quote is optional, so that an open string is read once and not again from each quote in it.
_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_TOKEN = re.compile(_STRING + rb"|[\[{]+|[\]}]|,", re.DOTALL)
_NAME = re.compile(rb'"(source|scope|id|repost_of)"\s*+:\s*+(' + _STRING + rb"|\d++)", re.DOTALL)


def storable(text: str) -> str:
    """NUL, which Postgres refuses, and a lone surrogate, which UTF-8 cannot hold, become U+FFFD."""
    return _UNSTORABLE.sub("\ufffd", text)


def fault(message: Message) -> str | None:
    """Why a worker would refuse the message, if it would."""
    if isinstance(message, Edit):
        if len(message.replaces) > MAX_VERSIONS:
            return f"It replaces more than {MAX_VERSIONS} versions."
        message = message.post
    if not message.id or not message.source:
        return "Its id or source is empty."
    if len(message.id) > MAX_ID or len(message.source) > MAX_ID or len(message.scope) > MAX_ID:
        return f"Its id, source or scope is longer than {MAX_ID} characters."
    if isinstance(message, Post) and len(message.text) > MAX_TEXT:
        return f"Its text is longer than {MAX_TEXT:,} characters."
    return None


def encode(message: Message) -> bytes:
    """A message too large for any record is cut, and so arrives as a dead letter."""
    try:
        body = _encode(message)
    except UnicodeEncodeError:
        body = _encode(_scrubbed(msgspec.to_builtins(message)))
    return b'{"v":1,' + body[1 : MAX_RECORD - 5]  # one byte past the limit


def pack(messages: Iterable[Message]) -> Iterator[bytes]:
    """As few records as will hold `messages`, in order."""
    parts: list[bytes] = []
    size = 0
    for part in map(encode, messages):
        if parts and size + len(part) > FULL_RECORD:
            yield _joined(parts)
            parts, size = [], 0
        parts.append(part)
        size += len(part) + 1
    if parts:
        yield _joined(parts)


def unpack(record: bytes, origin: str = "") -> tuple[list[Message], list[Unreadable]]:
    """Every message that can be read, fit to store; and the rest, each with its reason. Never raises."""
    if len(record) > MAX_RECORD:
        return [], [Unreadable(record, f"The record is larger than {MAX_RECORD:,} bytes.", origin)]
    moment = now()
    if b"\\u0000" not in record:
        with suppress(ValueError, RecursionError):
            _versions(record)
            decoded = _messages(record)
            whole = decoded if isinstance(decoded, list) else [decoded]
            if len(whole) <= MAX_MESSAGES and not any(map(fault, whole)):
                return [_tidied(message, moment) for message in whole], []
    elements = _elements(record)
    if len(elements) > MAX_MESSAGES:
        return [], [Unreadable(record, f"The record holds more than {MAX_MESSAGES:,} messages.", origin)]
    messages, unreadable = [], []
    for number, element in enumerate(elements):
        read = _read(element, f"{origin}/{number}")
        if isinstance(read, str):
            unreadable.append(Unreadable(element, storable(read[:200]), origin))
        else:
            messages.append(_tidied(read, moment))
    return messages, unreadable


def chunks(
    records: Iterable[tuple[bytes, str]], size: int
) -> Iterator[tuple[list[Message], list[Unreadable]]]:
    """Unpack records, each given with its origin, into lots of about `size` messages."""
    messages: list[Message] = []
    unreadable: list[Unreadable] = []
    for record, origin in records:
        good, bad = unpack(record, origin)
        messages += good
        unreadable += bad
        if len(messages) + len(unreadable) >= size:
            yield messages, unreadable
            messages, unreadable = [], []
    if messages or unreadable:
        yield messages, unreadable


def names(payload: bytes) -> dict[str, str]:
    """The `source`, `scope`, `id` and `repost_of` of an unreadable message, where they can be made out."""
    found: dict[str, str] = {}
    for match in _NAME.finditer(payload):
        with suppress(ValueError):
            found.setdefault(match[1].decode(), storable(str(json.loads(match[2]))))
    return found


def _joined(parts: list[bytes]) -> bytes:
    return parts[0] if len(parts) == 1 else b"[%b]" % b",".join(parts)


def _elements(record: bytes) -> list[bytes]:
    """Split an array without parsing it, so that a broken element leaves its neighbours whole."""
    record = record.removeprefix(b"\xef\xbb\xbf").strip()
    if not record.startswith(b"["):
        return [record]
    elements, start, depth = [], 1, 1
    for token in _TOKEN.finditer(record, 1):
        first = token[0][:1]
        if first in b"[{":
            depth += len(token[0])
        elif first in b"]}":
            depth -= 1
        if depth == 0 or (depth == 1 and first == b","):
            elements.append(record[start : token.start()].strip())
            start = token.end()
        if depth == 0:
            break
    return [element for element in (*elements, record[start:].strip()) if element]


def _read(element: bytes, place: str) -> Message | str:
    """The message, or why not. Unlike msgspec's parser, the standard one takes a lone surrogate."""
    try:
        value = _scrubbed(json.loads(element.decode(errors="replace"), strict=False))
        if isinstance(value, dict) and value.get("v", 1) != 1:
            return "Its version is not 1. Upgrade Tocsin, then replay it."
        if isinstance(value, dict) and value.get("type", "post") == "post":
            value = _completed(value, element, place)
        message: Message = msgspec.convert(_spelt(value), Message)
    except RecursionError:
        return "It is nested too deeply."
    except msgspec.ValidationError as error:
        return f"{error}."
    except ValueError as error:
        return f"It is not JSON: {error}."
    return fault(message) or message


def _completed(given: dict[str, Any], element: bytes, place: str) -> dict[str, Any]:
    """A post as another program may write it. All that it needs is its text."""
    fields = {"type": "post", "source": "kafka", "id": place}
    if given.get("source") is None or given.get("id") is None:
        # Two programs may count alike, and a new topic counts its offsets again.
        fields["scope"] = blake2b(element, digest_size=12).hexdigest()
    for name, value in _spelt(given).items():
        if value is not None:
            with suppress(msgspec.ValidationError):
                fields[name] = msgspec.convert(value, _DETAILS.get(name, Any), strict=False)
    return fields


def _spelt(value: Any) -> Any:
    """An id, or a sender's phone, that was written as a number."""
    if not isinstance(value, dict):
        return value
    return value | {
        name: str(value[name]) for name in ("id", "repost_of", "author") if type(value.get(name)) is int
    }


def _scrubbed(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(name): _scrubbed(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_scrubbed(item) for item in value]
    return storable(value) if isinstance(value, str) else value


def _tidied(message: Message, moment: datetime) -> Message:
    """A wrong detail is put right or left out. It is no reason to lose a plea."""
    if isinstance(message, Post):
        return _tidied_post(message, moment)
    if isinstance(message, Deletion):
        return message
    return replace(
        message, post=_tidied_post(message.post, moment), edited_at=_utc(message.edited_at) or moment
    )


def _tidied_post(post: Post, moment: datetime) -> Post:
    if post.received_at.tzinfo is not UTC or post.received_at > moment:
        post = replace(post, received_at=min(_utc(post.received_at) or moment, moment))
    if post.created_at and post.created_at.tzinfo is not UTC:
        post = replace(post, created_at=_utc(post.created_at))
    lat, lon = post.lat, post.lon
    if (lat is None) != (lon is None) or not (abs(lat or 0) <= 90 and abs(lon or 0) <= 180):
        post = replace(post, lat=None, lon=None)
    if post.author and len(post.author) > MAX_ID:
        post = replace(post, author=post.author[:MAX_ID])
    if post.lang and len(post.lang) > 35:  # the longest tag that BCP 47 asks anyone to hold
        post = replace(post, lang=None)
    return post


def _utc(time: datetime) -> datetime | None:
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        return None
