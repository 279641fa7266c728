"""JSON, whether a value a line, one great array or values end to end, read a record at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..options import Options
from .columns import TEXT, find_column
from .content import MAX_RECORD, TOO_LONG, refuse_endless
from .row import Row
from .values import scalar

_LISTS = (
    "data",
    "statuses",
    "tweets",
    "posts",
    "messages",
    "features",
    "results",
    "items",
    "records",
    "rows",
)
_PAGES = frozenset(_LISTS) - {"items"}  # a plea may list the items that it asks for
_STATUSES = ("", "ok", "success")
_WRAPPERS = ("data", "tweet", "post", "message", "properties", "fields")
_LIST_START = re.compile(rf'"(?:{"|".join(_LISTS)})"\s*:\s*\[')
_BETWEEN = re.compile(r"[\s,\ufeff\x1e]*")
_VALUE_END = re.compile(r"[ \t]*([\r\n,\]]|$)")
_decode = json.JSONDecoder(strict=False).raw_decode


class _Scanner:
    """A window on the text, which holds little more than the record being read."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = iter(texts)
        self.text, self.at, self.line = "", 0, 1
        self._indent = ""

    def more(self) -> bool:
        """A large record doubles the window, or it would be parsed again for each chunk."""
        parts = [self.text[self.at :]]
        wanted = min(len(parts[0]), MAX_RECORD - len(parts[0])) if len(parts[0]) > 1 << 18 else 0
        for part in self._texts:
            parts.append(part)
            wanted -= len(part)
            if wanted < 0 or part.endswith("}\n"):
                break
        self.text, self.at = "".join(parts), 0
        return len(parts) > 1

    def move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def next_character(self) -> str:
        """Of the next record, or nothing at the end."""
        while True:
            gap = _BETWEEN.match(self.text, self.at)
            assert gap
            _, newline, indent = gap[0].rpartition("\n")
            self._indent = indent if newline else (self._indent + indent)[:100]
            self.move(gap.end())
            if self.at < len(self.text):
                return self.text[self.at]
            if not self.more():
                return ""

    def value(self) -> tuple[Any, str | None]:
        """The record here, or why there is none."""
        while True:
            try:
                value, end = _decode(self.text, self.at)
            except json.JSONDecodeError as error:
                unfinished = error.msg.startswith("Unterminated") or self.text.find("\n", error.pos) < 0
                if unfinished and len(self.text) - self.at > MAX_RECORD:
                    return None, TOO_LONG
                if not (unfinished and self.more()):
                    return None, f"it is not valid JSON ({error.msg.removesuffix(' at').lower()})"
            except RecursionError:
                return None, "it is nested too deeply"
            except ValueError:
                return None, "it has a number of thousands of digits"
            else:
                if type(value) is not dict and not _VALUE_END.match(self.text, end):
                    return None, "it is not valid JSON (extra data)"
                self.move(end)
                return value, None

    def skip(self) -> None:
        """Go to the next line that begins something, and is indented no deeper than this record."""
        opening = re.compile(rf"\n[ \t]{{0,{len(self._indent)}}}(?=[^\s}}\]])")
        skipped = 0
        while not (found := opening.search(self.text, self.at)):
            skipped += len(self.text) - self.at
            refuse_endless(skipped)
            self.move(max(self.at, len(self.text) - 101))
            if not self.more():
                self.move(len(self.text))
                return
        self.move(found.start())


def json_rows(texts: Iterable[str], options: Options) -> Iterator[Row]:
    scanner = _Scanner(texts)
    in_array = in_wrapper = False
    opened = 0
    while character := scanner.next_character():
        if character == ("]" if in_array else "["):
            if in_wrapper:
                return
            in_array, opened = not in_array, scanner.line
            scanner.move(scanner.at + 1)
            continue
        line = scanner.line
        value, fault = scanner.value()
        if not fault:
            yield from unwrap(value, line, options)
        elif fault == TOO_LONG and not in_array and (found := _LIST_START.search(scanner.text, 0, 4096)):
            in_array = in_wrapper = True
            scanner.move(found.end())
        else:
            scanner.skip()
            if in_array and (opened == line or in_wrapper):
                fault += ", so nothing after it on that line is read"
            in_array = in_array and opened != line and bool(scanner.next_character())
            yield Row(line, {}, fault)
    if in_array:
        yield Row(scanner.line, {}, "the file ends before its array does, so it may have been cut short")


def unwrap(value: Any, line: int, options: Options) -> Iterator[Row]:
    """The rows in a value: itself, or those of the page or envelope that it is."""
    if type(value) is not dict or (_PAGES.isdisjoint(value) and _has_text(value, options)):
        yield _row(value, line, "line {}")
        return
    if _has_text(value, options):
        # An envelope may have a "message" of its own. It is a row too, unless it only says that all is well.
        inside = {key: item for key, item in value.items() if key in _PAGES and _holds_posts(item, options)}
        if not inside or scalar(value[_text_key(value, options) or ""]).lower() not in _STATUSES:
            yield _row(value, line, "line {}")
        if inside:
            yield from unwrap(inside, line, options)
        return
    lists = [key for key in _LISTS if type(value.get(key)) is list] or [
        key
        for key, items in value.items()
        if type(items) is list and items and type(items[0]) is dict and _has_text(items[0], options)
    ]
    # X sends the authors, media and originals of a page's posts beside them.
    beside = {"includes": value.get("includes", {})} if value.keys() & {"includes", "meta"} else {}
    for key in lists:
        for number, item in enumerate(value[key], 1):
            fields = _opened(item, options) | beside if type(item) is dict else item
            yield _row(fields, line, f"line {{}}, item {number}")
    is_empty_page = type(value.get("meta")) is dict and value["meta"].get("result_count") == 0
    if not lists and not is_empty_page and value.keys() != {"limit"}:
        yield Row(line, _opened(value, options), typed=True)


def _holds_posts(value: Any, options: Options) -> bool:
    first = value[0] if type(value) is list and value else value
    return type(first) is dict and _has_text(_opened(first, options), options)


def _text_key(fields: dict[str, Any], options: Options) -> str | None:
    return find_column(fields, (options.text_column,) if options.text_column else TEXT)


def _has_text(fields: dict[str, Any], options: Options) -> bool:
    column = _text_key(fields, options)
    return column is not None and not isinstance(fields[column], dict | list)


def _opened(fields: dict[str, Any], options: Options) -> dict[str, Any]:
    """Bring up the fields of a post that sits one level down, as in GeoJSON or a stream from X."""
    if not _has_text(fields, options):
        for key in (*_WRAPPERS, *fields):
            if type(inner := fields.get(key)) is dict and _has_text(inner, options):
                return {name: value for name, value in fields.items() if name != key} | inner
    return fields


def _row(value: Any, line: int, place: str) -> Row:
    if type(value) is dict:
        return Row(line, value, place=place, typed=True)
    if type(value) is str:
        return Row(line, {"text": value}, place=place)
    return Row(line, {}, "it is neither an object nor a string", place=place)
