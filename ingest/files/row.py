"""A row of any file."""

from typing import Any

from msgspec import Struct

from .columns import Names, find_column


class Row(Struct, gc=False):
    line: int
    fields: dict[str, Any]
    """By the file's own names: strings from a table, any value from JSON. A plain line is `text`."""
    fault: str | None = None
    """Why the row could not be read. It then has no fields."""
    flaw: str | None = None
    """What is doubtful about a row that was read."""
    place: str = "line {}"
    typed: bool = False
    """It comes from JSON."""

    @property
    def where(self) -> str:
        return self.place.replace("{}", str(self.line), 1)

    def get(self, names: Names) -> Any:
        """The value in the best column that goes by one of `names`, or None."""
        column = find_column(self.fields, names)
        return None if column is None else self.fields[column]
