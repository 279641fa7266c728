"""Rows as CSV, xlsx, JSON Lines or GeoJSON, a chunk at a time."""

import csv
import io
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any

import msgspec

Row = Mapping[str, Any]
Rows = Iterable[Row]

# The columns of a table for a post's id and text with `Assessment.row()`.
ASSESSED = (
    *("id", "text", "lang", "urgent", "urgency", "level", "needs", "votes", "cues"),
    *("dialect_country", "dialect_province", "dialect_region", "dialect_confidence", "dialect_standard"),
    "model",
)
CHUNK = 1 << 16
# From "Excel specifications and limits".
SHEET_ROWS = 1_048_576
CELL_CHARACTERS = 32_767

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Format:
    suffix: str
    media_type: str
    pieces: Callable[[Rows, Sequence[str], tzinfo], Iterator[bytes]]

    def write(
        self, rows: Rows, columns: Sequence[str], zone: tzinfo = UTC, chunk: int = CHUNK
    ) -> Iterator[bytes]:
        """Reads `rows` lazily. Tables have `columns`, and JSON has every key. Times are given in `zone`."""
        held = bytearray()
        for piece in self.pieces(rows, columns, zone):
            held += piece
            if len(held) >= chunk:
                yield bytes(held)
                held.clear()
        if held:
            yield bytes(held)


def _cell(row: Row, column: str, zone: tzinfo) -> str | float | None:
    value = row.get(column)
    if value is None:
        outer, _, inner = column.partition("_")
        nested = row.get(outer)
        value = nested.get(inner) if isinstance(nested, dict) else None
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, datetime):
        return value.astimezone(zone).isoformat(timespec="seconds")
    if isinstance(value, dict):
        return ", ".join(name for name, chosen in value.items() if chosen)
    return ", ".join(value)


def _csv(rows: Rows, columns: Sequence[str], zone: tzinfo) -> Iterator[bytes]:
    buffer = io.StringIO()
    # Where Excel splits at semicolons, quotes are what keep one inside a text from starting a new cell.
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    yield ("\ufeff" + ",".join(columns) + "\r\n").encode()
    for row in rows:
        cells = (_cell(row, column, zone) for column in columns)
        writer.writerow(
            [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells]
        )
        yield _SURROGATE.sub("\ufffd", buffer.getvalue()).encode()
        buffer.seek(0)
        buffer.truncate()


def _xlsx(rows: Rows, columns: Sequence[str], zone: tzinfo) -> Iterator[bytes]:
    from xlsxwriter import Workbook

    with tempfile.TemporaryDirectory(prefix="tocsin-export-") as folder:
        path = Path(folder) / "export.xlsx"
        with Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book:
            bold, as_text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})

            def new_sheet() -> Any:
                sheet = book.add_worksheet()
                sheet.freeze_panes(1, 0)
                for at, column in enumerate(columns):
                    sheet.set_column(at, at, 80 if column == "text" else 20)
                sheet.write_row(0, 0, columns, bold)
                return sheet

            sheet, line = new_sheet(), 1
            for row in rows:
                if line == SHEET_ROWS:
                    sheet, line = new_sheet(), 1
                for at, column in enumerate(columns):
                    cell = _cell(row, column, zone)
                    if not isinstance(cell, str):
                        sheet.write(line, at, cell)
                    elif cell:
                        sheet.write_string(line, at, _sheet_text(cell), as_text if column == "id" else None)
                line += 1
        with path.open("rb") as file:
            while piece := file.read(CHUNK):
                yield piece


def _sheet_text(text: str) -> str:
    text = _SURROGATE.sub("\ufffd", text)
    # XlsxWriter takes a string in these tags for its own rich text, and writes it unescaped.
    if text.startswith("<r>"):
        text = f" {text}"
    return text if len(text) <= CELL_CHARACTERS else text[: CELL_CHARACTERS - 1] + "…"


def _json(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        import json

        return json.dumps(value, default=msgspec.to_builtins).encode()  # escapes a lone surrogate


def _in_zone(row: Row, zone: tzinfo) -> Row:
    if zone is UTC:
        return row
    return {
        key: value.astimezone(zone) if isinstance(value, datetime) else value for key, value in row.items()
    }


def _jsonl(rows: Rows, columns: Sequence[str], zone: tzinfo) -> Iterator[bytes]:
    for row in rows:
        yield _json(_in_zone(row, zone)) + b"\n"


def _geojson(rows: Rows, columns: Sequence[str], zone: tzinfo) -> Iterator[bytes]:
    """A row with no place has a null geometry, as RFC 7946 allows, so that no plea is left out."""
    yield b'{"type":"FeatureCollection","features":['
    separator = b"\n"
    for row in rows:
        point = None if row.get("lat") is None else {"type": "Point", "coordinates": (row["lon"], row["lat"])}
        yield separator + _json({"type": "Feature", "geometry": point, "properties": _in_zone(row, zone)})
        separator = b",\n"
    yield b"\n]}\n"


FORMATS = {
    "csv": Format(".csv", "text/csv; charset=utf-8", _csv),
    "xlsx": Format(".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _xlsx),
    "jsonl": Format(".jsonl", "application/x-ndjson", _jsonl),
    "geojson": Format(".geojson", "application/geo+json", _geojson),
}
