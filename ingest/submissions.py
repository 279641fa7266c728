"""The posts in a request's body: JSON, JSON Lines or a form, with the names that a file may use."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message as Headers
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl

import webencodings
from msgspec import structs

from ..core.errors import InputError
from ..core.post import Message, Post
from ..core.record import storable
from .files.columns import TEXT, find_column
from .files.documents import json_rows
from .files.posts import Posts
from .files.row import Row
from .options import Options
from .times import Times

SOURCE = "http"
MAX_BODY = 8_000_000
MAX_POSTS = 10_000
_MAX_FIELDS = 200


class TooMany(InputError):
    pass


@dataclass
class Submission:
    messages: list[Message] = field(default_factory=list)
    rejected: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[dict[str, Any]] = field(default_factory=list)
    from_twilio: bool = False


def read_submission(body: bytes, content_type: str, options: Options) -> Submission:
    """Raises `InputError` if the body as a whole cannot be read."""
    rows = list(islice(_rows(body, content_type, options), MAX_POSTS + 1))
    if len(rows) > MAX_POSTS:
        raise TooMany(f"A request may have at most {MAX_POSTS:,} posts.")
    submission = Submission(
        from_twilio=len(rows) == 1 and not rows[0].typed and "AccountSid" in rows[0].fields
    )
    posts = Posts(options, Times(options.date_order, options.timezone), SOURCE)
    request = uuid.uuid4().hex
    for number, row in enumerate(rows, 1):
        try:
            # With no id, the same words again are a new plea, and not a retry.
            message = posts.message(row, f"{request}-{number}")
        except InputError as error:
            submission.rejected.append({"post": number, "reason": storable(str(error))})
            continue
        if isinstance(message, Post) and message.source == SOURCE and not message.url:
            message = structs.replace(message, direct=True)
        submission.messages.append(message)
        submission.warnings += [{"post": number, "reason": storable(flaw)} for flaw in posts.flaws]
    return submission


def _rows(body: bytes, content_type: str, options: Options) -> Iterator[Row]:
    headers = Headers()
    headers["content-type"] = content_type
    kind, charset = headers.get_content_type(), headers.get_content_charset("utf-8")
    try:
        text = webencodings.decode(body, charset)[0].lstrip()
        # curl labels whatever it sends as a form.
        if text and (kind.endswith(("json", "jsonl")) or text.startswith(("{", "["))):
            return json_rows([text], options)
        if text and kind == "application/x-www-form-urlencoded":
            pairs = parse_qsl(text, keep_blank_values=True, encoding=charset, max_num_fields=_MAX_FIELDS)
            return _form_rows(pairs)
    except LookupError:
        raise InputError("The request's charset is unknown. Send UTF-8.") from None
    except ValueError:
        raise InputError(f"A form may have at most {_MAX_FIELDS} fields.") from None
    raise InputError("Send JSON, JSON Lines or a URL-encoded form, with the post's text in `text`.")


def _form_rows(pairs: list[tuple[str, str]]) -> Iterator[Row]:
    """A name that is given once is shared by all the posts; the others go one to each, in order."""
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    count = len(values.get(find_column(values, TEXT) or "", [""]))
    for at in range(count):
        yield Row(1, {name: given[at if len(given) == count else 0] for name, given in values.items()})
