"""From rows of cells to rows with names: finding the header, or doing without one."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from ...core.errors import InputError
from ..options import Options
from .columns import TEXT, USUAL, chosen_column, find_column, fold, listed
from .content import LONG_LINE, TOO_LONG
from .row import Row

log = logging.getLogger(__name__)

HEAD_ROWS = 50
MAX_COLUMNS = 16_384  # Excel's own limit

Cells = list[str]
Record = tuple[int, Cells, str | None]
"""A line number, its cells, and what is doubtful about them."""

_TOTALS = ("total", "totals", "grandtotal", "sum")
_LETTER = regex.compile(r"\p{L}")
# Three words, or a run of a script that is written without spaces.
_PROSE = regex.compile(r"[\p{L}\p{M}]\W* \W*[\p{L}\p{M}]+\W* \W*\p{L}|[\p{Han}\p{Hiragana}\p{Thai}]{5}")


class Header(NamedTuple):
    usual: int
    """How many of its names are usual ones."""
    width: int
    at: int
    """Its index among the rows of the head."""


def find_header(head: Sequence[Cells], options: Options) -> Header | None:
    """The row that looks most like a header."""
    chosen = (options.text_column, options.id_column, options.time_column)
    known = USUAL | {fold(name) or name for name in chosen if name and not name.isdecimal()}
    best = None
    for at, cells in enumerate(head):
        filled = {column: cell for column, cell in enumerate(cells[:MAX_COLUMNS]) if cell.strip()}
        named = [column for column, cell in filled.items() if (fold(cell) or cell) in known]
        # A usual name, such as "sms", may also be a value. A value comes again further down.
        named = [c for c in named if not any(row != cells and row[c : c + 1] == [cells[c]] for row in head)]
        if not named or (len(named) == 1 and not _lone_name_heads(head, at)):
            continue
        header = Header(len(named), len(filled), at)
        if best is None or header.usual > best.usual + 1 or (best.usual == 1 and header[:2] > best[:2]):
            best = header
    return best


def _lone_name_heads(head: Sequence[Cells], at: int) -> bool:
    """A row with one usual name may also be a very short post, or a note such as "Date, 2027-01-02"."""
    filled = [cell for cell in head[at] if cell.strip()]
    if len(filled) > 1:
        as_full = (row for row in head[:at] if sum(map(bool, row)) >= len(filled))
        if any(_PROSE.search(cell[:300]) for row in as_full for cell in row[:200]):
            return False
        return all(_LETTER.search(cell[:200]) or cell.strip() == "#" for cell in filled)
    above = [row for row in head[:at] if any(row) and not row[0].startswith("#")]
    return (
        not above
        or (len(above) <= 3 and not any(head[at - 1]))
        or (at == 1 and bool(find_column(filled, TEXT[:2])))
    )


def _prose_column(head: Sequence[Cells]) -> int | None:
    rows = [cells for cells in head if any(cells)]
    used = sorted({column for cells in rows for column, cell in enumerate(cells[:200]) if cell.strip()})
    wordy = [
        column
        for column in used
        if sum(bool(_PROSE.search(cells[column][:300])) for cells in rows if column < len(cells)) * 3
        >= len(rows)
    ]
    return next((columns[0] for columns in (used, wordy) if len(columns) == 1), None)


def _names(cells: Cells) -> Cells:
    """Every column gets a name of its own: its number, if need be."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = cell.strip() or str(number)
        while name in names:
            name += f" {number}"
        names[name] = None
    return list(names)


def name_columns(head: Sequence[Cells], header: Header | None, options: Options) -> tuple[Cells, int]:
    """The columns' names, and the index of the one with the text."""
    width = len(head[header.at]) if header else max(map(len, head))
    if width > MAX_COLUMNS:
        raise InputError(f"It has more than {MAX_COLUMNS:,} columns.")
    names = _names(head[header.at] if header else [""] * width)
    text = chosen_column(names, options.text_column) if options.text_column else find_column(names, TEXT)
    if not header and not options.text_column and (prose := _prose_column(head)) is not None:
        text = names[prose] = "text"
    columns = f"Its columns are {listed(names)}" if header else f"It has {width} columns and no usual header"
    for choice in (options.text_column, options.id_column, options.time_column):
        if choice and chosen_column(names, choice) is None:
            raise InputError(f"It has no column {choice!r}. {columns}.")
    if text is None:
        raise InputError(f"Which column has the text? {columns}. Give a name or a number with --text-column.")
    return names, names.index(text)


def table_rows(
    records: Iterable[Record],
    head: Sequence[Cells],
    header: Header | None,
    options: Options,
    separator: str | None = None,
    place: str = "line {}",
) -> Iterator[Row]:
    """`records` begins with the rows of `head`. `separator` is what a text may have been cut at."""
    names, text = name_columns(head, header, options)
    width, records, header_cells = len(names), iter(records), None
    if header:
        for _ in range(header.at + 1):
            line, header_cells, _ = next(records)
        if any(any(cells) for cells in head[: header.at]):
            where = Row(line, {}, place=place).where
            log.warning("The header is on %s. What is above it is not read.", where)
    elif width > 1 and not options.text_column:
        log.warning(
            "There is no usual header, so column %d is read as the text. See --text-column.", text + 1
        )
    for line, cells, flaw in records:
        if len(cells) != width or not cells[text].strip():
            # A lone "" is how a file of one column writes an empty text.
            if not any(map(str.strip, cells)) and (width > 1 or cells != [""] or not separator):
                continue
            if cells[0].startswith(LONG_LINE):
                yield Row(line, {}, TOO_LONG, place=place)
                continue
            if fold(cells[0]) in _TOTALS and not "".join(cells[text : text + 1]).strip():
                continue
            if separator and len(cells) <= text:
                yield Row(line, {}, f"it ends before the text, at column {len(cells)} of {width}")
                continue
            if separator and (any(cells[width:]) or (cells[width:] and cells[text + 1].startswith(" "))):
                cells = _rejoin(cells, text, width, separator)
                if width > 1:
                    flaw = "it has more cells than there are columns, so the extra ones are kept as text"
            cells = (cells + [""] * width)[:width]
        if cells != header_cells:
            yield Row(line, dict(zip(names, cells, strict=False)), None, flaw, place)


def _rejoin(cells: Cells, text: int, width: int, separator: str) -> Cells:
    end = text + 1 + len(cells) - width
    return [*cells[:text], separator.join(cells[text:end]), *cells[end:]]
