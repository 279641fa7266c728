"""Assessed rows as a table on a terminal, printed as they come."""

from collections.abc import Iterable
from typing import Any

import regex
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

# A post must not move the cursor, retitle the window or turn the line around. Sinhala needs its joiners.
_UNSAFE = regex.compile(r"[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]")
_LEVELS = ("-", "somewhat", "URGENT", "EXTREME")
_STYLES = ("dim", "", "yellow", "bold red")
_HEADINGS = ("id", "level", "urgency", "lang", "needs")
_NARROWEST_TEXT = 30


def print_table(batches: Iterable[list[dict[str, Any]]]) -> None:
    """The first batch sets the columns' widths. A longer cell pushes its own line along, and is never cut."""
    console = Console(highlight=False)
    widths: list[int] = []
    for batch in filter(None, batches):
        rows = [_cells(row) for row in batch]
        if not widths:
            widths = [min(max(map(cell_len, column)), 24) for column in zip(_HEADINGS, *rows, strict=True)]
            console.print(Text(_line(_HEADINGS, "text", widths, console.width), "bold"), soft_wrap=True)
        lines = (
            Text(
                _line(cells, row.get("error") or row["text"], widths, console.width),
                _STYLES[row["level"] or 0],
            )
            for cells, row in zip(rows, batch, strict=True)
        )
        console.print(Text("\n").join(lines), soft_wrap=True)


def _cells(row: dict[str, Any]) -> tuple[str, ...]:
    if row.get("error"):
        return _disarmed(row["id"]), "unread", "", "", ""
    dialect = row["dialect"] or {}
    lang = f"{row['lang']} ({dialect[dialect['show']]})" if dialect.get("show") else row["lang"]
    return _disarmed(row["id"]), _LEVELS[row["level"]], f"{row['urgency']:.2f}", lang, ",".join(row["needs"])


def _line(cells: Iterable[str], text: str, widths: list[int], width: int) -> str:
    start = "".join(
        cell + " " * (max(size - cell_len(cell), 0) + 2) for cell, size in zip(cells, widths, strict=True)
    )
    room = max(width - cell_len(start), _NARROWEST_TEXT)
    text = _disarmed(text[: 4 * room])
    return start + (text if cell_len(text) <= room else set_cell_size(text, room - 1) + "…")


def _disarmed(text: str) -> str:
    return str(_UNSAFE.sub("\ufffd", " ".join(text.split())))
