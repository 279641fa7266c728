"""From a row to a post. Only a row with no text is refused: any other bad part is left out and reported."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from ...core.errors import InputError
from ...core.post import MAX_ID, MAX_TEXT, Message, Post
from ...core.record import fault
from ..languages import language
from ..options import Options
from ..times import Times
from ..x.payloads import Includes, from_v1, from_v2
from . import columns as names
from .columns import chosen_column, find_columns, fold, listed
from .row import Row
from .values import degrees, is_rounded, links, point, scalar

Fields = dict[str, Any]

_CLOCK = re.compile(r"\d\d?:\d\d")
_V2_ONLY = {"edit_history_tweet_ids", "note_tweet", "referenced_tweets"}
_V2_LIKELY = {"includes", "matching_rules", "__twarc", "author_id", "public_metrics"}
# An id this long is no row number, so its row stays the same post when a count or a status in it changes.
_LONG_ID = 12


class Layout:
    """Which columns hold what, best first."""

    def __init__(self, columns: tuple[str, ...], *chosen: str | None) -> None:
        def find(usual: names.Names, choice: str | None = None) -> list[str]:
            if choice is None:
                return find_columns(columns, usual)
            return [column] if (column := chosen_column(columns, choice)) else []

        text, id, time = chosen
        found = find(names.TEXT, text)
        # Archives of tweets fill `full_text` only for the long ones.
        self.text = found[: 2 if found and fold(found[0]) == "fulltext" else 1]
        self.spare_text = found[len(self.text) :]
        self.id, self.time, self.clock = find(names.ID, id), find(names.TIME, time), find(names.CLOCK)
        self.sender, self.author, self.url = find(names.SENDER), find(names.AUTHOR), find(names.URL)
        self.lang, self.lat, self.lon = find(names.LANG), find(names.LAT), find(names.LON)
        self.point, self.media = find(names.POINT), find(names.MEDIA)
        personal = self.sender or (self.author and self.author[0] in find(names.NAME))
        self.address = find(names.ADDRESS + names.WHERE if personal else names.ADDRESS)
        keys = set(columns) if not any(chosen) else set()
        self.maybe_v1 = "id_str" in keys or "delete" in keys or "retweeted_status" in keys
        self.v2, self.maybe_v2 = bool(keys & _V2_ONLY), bool(keys & _V2_LIKELY)
        self.maybe_x = self.maybe_v1 or self.v2 or self.maybe_v2


_layout = lru_cache(maxsize=256)(Layout)


def _first(fields: Fields, columns: Sequence[str]) -> str:
    for column in columns:
        if value := scalar(fields[column]):
            return value
    return ""


class Posts:
    """Reads the rows of one file or request. After each, `flaws` says what was left out of it."""

    def __init__(self, options: Options, times: Times, source: str = "file") -> None:
        self._chosen = options.text_column, options.id_column, options.time_column
        self._times, self._source = times, source
        self._includes = Includes(None)
        self.flaws: list[str] = []

    def message(self, row: Row, spare_id: str, details: bool = True) -> Message:
        """Raises `InputError`. Without `details`, only the id, text and language are read."""
        if row.fault:
            raise InputError(row.fault)
        self.flaws = [row.flaw] if row.flaw else []
        fields = row.fields
        layout = _layout(tuple(fields), *self._chosen)
        if layout.maybe_x and row.typed and (tweet := self._tweet(fields, layout)):
            if reason := fault(tweet):
                raise InputError(reason[0].lower() + reason[1:-1])
            return tweet
        text, id = self._text(fields, layout), _first(fields, layout.id)
        if not text and details:
            self.flaws.append("its text is empty")
        if len(id) > MAX_ID:
            self.flaws.append(f"its id is longer than {MAX_ID} characters, and is replaced")
            id = ""
        elif is_rounded(id):
            self.flaws.append(f"its id {id} has lost digits, as happens in a spreadsheet. Save ids as text")
        lang = language(fields[layout.lang[0]]) if layout.lang else None
        if not details:
            return Post(source=self._source, id=id or spare_id, text=text, lang=lang)
        sender = _first(fields, layout.sender) if layout.sender else ""
        written = _written_time(fields, layout) if layout.time else ""
        told_apart = len(id) >= _LONG_ID and not is_rounded(id)
        author = self._author(fields, layout) if layout.author else ""
        lat, lon = self._place(fields, layout) if layout.lat or layout.point else (None, None)
        address = _address(fields, layout) if layout.address else ""
        # Such a row was sent to us. Who sent it and from where is all that may tell it from another.
        direct = bool(address or sender[:1] not in ("", "@")) and not text.startswith("RT @")
        if is_rounded(sender):
            self.flaws.append("its sender has lost digits, as happens in a spreadsheet. Save numbers as text")
        author = _sent_by(author, "" if is_rounded(sender) else sender, address)
        return Post(
            source=self._source,
            id=id or spare_id,
            text=text,
            scope=_digest(f"{text}\0{author}\0{written}" if told_apart else f"{text}\0{_content(fields)}"),
            author=author[:MAX_ID] or None,
            url=next(iter(links(_first(fields, layout.url))), None) if layout.url else None,
            lang=lang,
            created_at=self._time(written) if written else None,
            lat=lat,
            lon=lon,
            media=_media(fields, layout) if layout.media else (),
            direct=direct,
        )

    def written_id(self, row: Row) -> str:
        return _first(row.fields, _layout(tuple(row.fields), *self._chosen).id)[:MAX_ID]

    def written_time(self, row: Row) -> str:
        return _written_time(row.fields, _layout(tuple(row.fields), *self._chosen))

    def _tweet(self, fields: Fields, layout: Layout) -> Message | None:
        id = scalar(fields.get("id_str") or fields.get("id"))
        # A file of one's own may use X's key names, with ids of its own that would clash with another's.
        like_x = id.isdigit() and len(id) >= 15
        if layout.maybe_v1 and (like_x or isinstance(fields.get("user") or fields.get("delete"), dict)):
            return from_v1(fields)
        if layout.v2 or (layout.maybe_v2 and (like_x or fields.get("includes"))):
            if fields.get("includes") is not self._includes.given:
                self._includes = Includes(fields.get("includes"))
            return from_v2(fields, self._includes)
        return None

    def _text(self, fields: Fields, layout: Layout) -> str:
        if not layout.text:
            raise InputError(f"it has no text by a usual name, only {listed(fields)}. See --text-column")
        text = fields[layout.text[0]] or fields[layout.text[-1]]
        if type(text) is not str:
            if isinstance(text, dict | list):
                raise InputError(f"its {layout.text[0]!r} is not text")
            text = scalar(text)
        if not text:
            text = self._spare_text(fields, layout)
        if len(text) > MAX_TEXT:
            raise InputError(f"its text is longer than {MAX_TEXT:,} characters")
        return text

    def _spare_text(self, fields: Fields, layout: Layout) -> str:
        """A form may have two boxes to write in. A number or one word is a code, and no post."""
        for column in layout.spare_text:
            if " " in (text := scalar(fields[column])):
                self.flaws.append(f"its {layout.text[0]!r} is empty, so its {column!r} is read as the text")
                return text
        return ""

    def _author(self, fields: Fields, layout: Layout) -> str:
        for column in layout.author:
            value = fields[column]
            if (
                name := _first(value, find_columns(value, names.AUTHOR))
                if type(value) is dict
                else scalar(value)
            ):
                return name
        return ""

    def _time(self, written: str) -> datetime | None:
        try:
            return self._times.read(written)
        except ValueError as error:
            self.flaws.append(f"it is taken without its time, because {_shown(written)} {error}")
            return None

    def _place(self, fields: Fields, layout: Layout) -> tuple[float | None, float | None]:
        lat, lon = _first(fields, layout.lat), _first(fields, layout.lon)
        if not (lat or lon):
            lat, lon = next(filter(None, (point(fields[column]) for column in layout.point)), ("", ""))
        if lat or lon:
            try:
                place = degrees(lat, 90), degrees(lon, 180)
            except ValueError:
                self.flaws.append("it is taken without its coordinates, which are no latitude and longitude")
            else:
                if any(place):  # 0, 0 is what many programs write for "unknown"
                    return place
        return None, None


def _address(fields: Fields, layout: Layout) -> str:
    parts = (scalar(fields[column]) for column in layout.address if column not in layout.text)
    return ", ".join(part for part in parts if part and not point(part))


def _sent_by(*parts: str) -> str:
    first, *more = [part for part in parts if part] or [""]
    return f"{first} ({', '.join(more)})" if more else first


def _written_time(fields: Fields, layout: Layout) -> str:
    written = _first(fields, layout.time)
    if layout.clock and (":" not in written or written.endswith("00:00:00")):
        clock = _first(fields, layout.clock)
        if _CLOCK.match(clock) and clock != written:
            return f"{written.removesuffix('00:00:00').rstrip('T ')} {clock}"
    return written


def _shown(value: str) -> str:
    """A cell that is no time at all may be a piece of someone's post, which no log should hold."""
    return (
        repr(value)
        if len(value) <= 40 and sum(map(str.isdigit, value)) * 4 >= len(value)
        else "what is there"
    )


def _media(fields: Fields, layout: Layout) -> tuple[str, ...]:
    return tuple(link for column in layout.media for link in links(fields[column]))


def _digest(content: str) -> str:
    return blake2b(content.encode("utf-8", "surrogatepass"), digest_size=10).hexdigest()


def _content(fields: Fields) -> str:
    """The same for the same row, whatever the order of its columns or the kind of its file."""
    return "\0".join(sorted(filter(None, [scalar(value) or _nested(value) for value in fields.values()])))


def _nested(value: Any) -> str:
    return repr(value) if value and isinstance(value, dict | list) else ""
