"""Excel workbooks."""

import logging
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, time
from itertools import chain, islice
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from ...core.errors import InputError, TocsinError
from ..options import Options
from .columns import listed
from .row import Row
from .tables import HEAD_ROWS, Record, find_header, name_columns, table_rows

log = logging.getLogger(__name__)

MAX_RATIO = 100
MAX_MEGABYTES = {"sheets": 2000, "texts": 300, "styles": 30}
_SLACK = 1 << 22
_UNREAD_PARTS = ("/media/", "/drawings/", "/embeddings/", "/pivotCache/", "/externalLinks/", "calcChain")
_MAX_ROWS = 1_048_576  # Excel's own limit
_ZEROS = re.compile("00+")

# It warns of each feature that it would lose in saving, and we never save.
warnings.filterwarnings("ignore", module="openpyxl")


def workbook_rows(file: IO[bytes], options: Options) -> Iterator[Row]:
    """The rows of every visible sheet that has a column of text."""
    try:
        _refuse_bomb(file)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        yield from _book_rows(book.worksheets, options)
    except TocsinError:
        raise
    except Exception:  # openpyxl lets through whatever zipfile, zlib and the XML parser raise
        raise InputError(
            "It is a damaged workbook, or another kind of zip file. Unzip it, or save it as .xlsx or CSV."
        ) from None


def _refuse_bomb(file: IO[bytes]) -> None:
    """The sizes that a zip file states can be trusted, because zipfile reads no more than that."""
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
    if any(part.file_size > MAX_RATIO * part.compress_size + _SLACK for part in parts):
        raise InputError(
            f"It unzips to more than {MAX_RATIO} times its size. If it is sound, save it as CSV."
        )
    # Sheets are read a row at a time, but the table of texts and the other parts are held whole.
    sizes = {"sheets": 0, "texts": 0, "styles": 0}
    for part in parts:
        if "/worksheets/" in part.filename:
            sizes["sheets"] += part.file_size
        elif "sharedstrings" in part.filename.lower():
            sizes["texts"] += part.file_size
        elif not any(unread in part.filename for unread in _UNREAD_PARTS):
            sizes["styles"] += part.file_size
    for kind, most in MAX_MEGABYTES.items():
        if sizes[kind] > most * 10**6:
            raise InputError(f"Its {kind} unzip to more than {most:,} MB. Save it as CSV.")


def _book_rows(sheets: list[Any], options: Options) -> Iterator[Row]:
    if options.sheet:
        wanted = [sheet for sheet in sheets if sheet.title.casefold() == options.sheet.casefold()]
        if not wanted:
            raise InputError(f"It has no sheet {options.sheet!r}, only {listed(s.title for s in sheets)}.")
    else:
        wanted = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    tables, refusals = [], []
    for sheet in wanted:
        records = _records(sheet)
        first = list(islice(records, HEAD_ROWS))
        head = [cells for _, cells, _ in first]
        if not any(map(any, head)):
            continue
        header = find_header(head, options)
        try:
            name_columns(head, header, options)
        except InputError as refusal:
            refusals.append((sheet.title, refusal))
        else:
            tables.append((sheet.title, chain(first, records), head, header))
    # Beside a sheet with a header, one without is a cover or a page of notes.
    headed = [table for table in tables if table[3]]
    if refusals and not headed:
        raise InputError(f"Sheet {refusals[0][0]!r}: {refusals[0][1]}")
    for title in [title for title, _ in refusals] + [table[0] for table in tables if headed and not table[3]]:
        log.warning("Sheet %r has no column of text by a usual name, and is not read. See --sheet.", title)
    for title, rows, head, header in headed or tables:
        place = f"line {{}} of sheet {title!r}" if len(sheets) > 1 else "line {}"
        yield from table_rows(rows, head, header, options, place=place)


def _records(sheet: Any) -> Iterator[Record]:
    """A run of empty rows comes as one."""
    sheet.reset_dimensions()  # many programs state the wrong size, and rows beyond it would be lost
    after_empty = True
    for line, row in enumerate(sheet.iter_rows(), 1):
        if line > _MAX_ROWS:
            raise InputError(f"It has more than {_MAX_ROWS:,} rows, which no workbook may.")
        cells = [_text(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells or not after_empty:
            yield line, cells, None
        after_empty = not cells


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return unescape(value) if "_x" in value else value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is int and _ZEROS.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return str(value)
