"""What the command line may say about its sources."""

from dataclasses import dataclass
from typing import Literal

Format = Literal["csv", "tsv", "xlsx", "json", "jsonl", "lines"]
DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Whatever is None is worked out from the file, or taken from the settings."""

    input_format: Format | None = None
    encoding: str | None = None
    sheet: str | None = None
    text_column: str | None = None
    id_column: str | None = None
    time_column: str | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    speed: float | None = None
    follow: bool = False
    from_start: bool = False
    keyword: list[str] | None = None
    lang: list[str] | None = None
