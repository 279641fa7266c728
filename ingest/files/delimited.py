"""CSV, TSV and plain lines."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice

from ...core.errors import InputError
from ..options import Options
from .columns import ID, TEXT, find_column
from .content import LONG_LINE, MAX_RECORD, TOO_LONG, lines
from .row import Row
from .tables import HEAD_ROWS, Cells, Header, Record, find_header, table_rows

_SEPARATORS = ",\t;|"
_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\r?$', re.IGNORECASE | re.MULTILINE)
_MAX_LINES = 5000
_LONE_NAMES = ("text", "full_text", "tweet_text", "message", "tweet")

csv.field_size_limit(MAX_RECORD)


def plain_rows(texts: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines(texts), 1):
        if line.startswith(LONG_LINE):
            yield Row(number, {}, TOO_LONG)
        elif line.strip():
            yield Row(number, {"text": line.rstrip("\r\n")})


def delimited_rows(start: str, texts: Iterable[str], options: Options, is_table: bool) -> Iterator[Row]:
    """Unless `is_table`, a file is plain lines until its `start` shows otherwise."""
    hint = _HINT.match(start)
    first = list(islice(lines([start]), bool(hint), 20 * HEAD_ROWS))
    heads = {
        separator: [cells for _, cells, _ in islice(_records(iter(first), separator), HEAD_ROWS)]
        for separator in (hint[1] if hint else _SEPARATORS)
    }
    headers = {separator: find_header(head, options) for separator, head in heads.items()}
    separator = max(heads, key=lambda separator: (headers[separator] or (0, 0))[:2])
    head, header = heads[separator], headers[separator]
    is_table = is_table or bool(hint or options.text_column)
    if not is_table and not (header and _heads_a_table(head, header)):
        return plain_rows(texts)
    if not any(map(any, head)):
        return iter(()) if hint else plain_rows(texts)
    if not header:
        separator = max(heads, key=lambda separator: _even_width(heads[separator], separator))
        head = heads[separator]
        if _even_width(head, separator) == 1 and not options.text_column:
            head = [[separator.join(cells)] for cells in head]
    padded = bool(header and header.width > 1 and all(c.startswith(" ") for c in head[header.at][1:] if c))
    records = _records(islice(lines(texts), bool(hint), None), separator, padded, 1 + bool(hint))
    return table_rows(records, head, header, options, separator + " " * padded)


def _heads_a_table(head: list[Cells], header: Header) -> bool:
    """A line such as "Send your name, location, message" is no header."""
    names = head[header.at]
    above, below = ([row for row in rows if any(row)] for rows in (head[: header.at], head[header.at + 1 :]))
    if header.width == 1:
        return not above and bool(find_column(names, _LONE_NAMES))
    spaced = any(name.startswith(" ") for name in names)
    if spaced and header.usual < header.width and not find_column(names, ID):
        return False
    has_text = find_column(names, TEXT)
    if not above and has_text and header.usual > 1:
        return True
    even = sum(len(cells) == len(names) for cells in below) >= 0.8 * len(below)
    return even and bool(has_text and below and len(above) <= 5 if above else has_text or below)


def _even_width(head: list[Cells], separator: str) -> int:
    """How many columns nearly all rows have. A comma with a space after it is only punctuation."""
    rows = [cells for cells in head if any(cells)]
    if not rows:
        return 1
    width, count = Counter(map(len, rows)).most_common(1)[0]
    spaced = separator != "\t" and all(cell.startswith(" ") for cells in rows for cell in cells[1:2])
    return width if count >= 0.8 * len(rows) and not spaced else 1


def _records(source: Iterator[str], separator: str, padded: bool = False, line: int = 1) -> Iterator[Record]:
    """A stray quote spoils its own line only, and does not swallow the rows after it."""
    raw: list[str] = []
    again: deque[str] = deque()
    reread = 0

    def feed() -> Iterator[str]:
        size = 0
        while text := again.popleft() if again else next(source, ""):
            size = size + len(text) if raw else 0
            raw.append(text)
            if size and (size > MAX_RECORD or len(raw) > _MAX_LINES or text.startswith(LONG_LINE)):
                raise csv.Error
            yield text

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=padded, strict=True):
                # Many TSV files quote nothing. Lines that each have all their tabs are rows of their own.
                if (
                    len(raw) > 1
                    and separator == "\t"
                    and {text.count("\t") for text in raw} == {len(cells) - 1} != {0}
                ):
                    raise csv.Error
                yield line, cells if cells[:1] != [LONG_LINE] else [LONG_LINE, ""], None
                line += len(raw)
                raw.clear()
            return
        except csv.Error:
            reread += len(raw)
            if reread > 20 * (line + _MAX_LINES):
                raise InputError(f"Its quotes do not pair up, from before line {line}.") from None
            again.extendleft(reversed(raw[1:]))
            cells = [_unquote(cell) for cell in raw[0].rstrip("\r\n").split(separator)]
            unclosed = separator != "\t" and raw[0].count('"') % 2
            yield (
                line,
                cells,
                "a quote is not closed, so the line is taken as it stands" if unclosed else None,
            )
            line += 1
            raw.clear()


def _unquote(cell: str) -> str:
    return cell[1:-1] if cell.count('"') == 2 and cell[0] == cell[-1] == '"' else cell
