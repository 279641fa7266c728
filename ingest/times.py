"""Times as people and programs write them. One that could mean two things is never guessed."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from dateutil import parser

from ..core.text import ascii_digits
from ..core.zones import zone_named
from .options import DateOrder

_NUMERIC = re.compile(r"(?:[A-Za-z]{3,9},? )?(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})(?![\d:])\.?[,T ]*(.*)")
_EXCEL = re.compile(r"(\d\d?)-([A-Za-z]{3})-(\d\d)\b")
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d\d?)?")
_TWITTER = re.compile(r"\w{3} (\w{3}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{4}) (\d{4})")
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
# dateutil reads GMT+3 as POSIX does, three hours west. People mean east.
_GMT = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)")
_SPREADSHEET_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
_YEARS = range(1990, 2100)
_UNREADABLE = "is not a date and time"


class _Unclear(ValueError):
    pass


def instant(value: object) -> datetime | None:
    """A time as an API gives it, or None if it is not one."""
    with suppress(ValueError, OverflowError):
        if isinstance(value, str) and (moment := _standard(value)).year in _YEARS:
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _standard(text: str) -> datetime:
    if text[:1].isalpha() and (match := _TWITTER.fullmatch(text)):
        text = f"{match[5]}-{_MONTHS.index(match[1]) // 4 + 1:02}-{match[2]}T{match[3]}{match[4]}"
    return datetime.fromisoformat(text)


class Times:
    """Reads the times of one file. `column` gives them all again, to settle if the day comes first."""

    def __init__(
        self,
        order: DateOrder | None = None,
        zone: str | None = None,
        column: Callable[[], Iterable[str]] | None = None,
    ) -> None:
        self._orders: set[str] = {order} if order else {"dmy", "mdy", "ymd"}
        self._told, self._column = order is not None, column
        self.assumed_utc = False
        self._zone = zone_named(zone) if zone else None

    def read(self, text: str) -> datetime:
        """In UTC. Raises a `ValueError` whose message goes on from the value."""
        try:
            moment = self._moment(text)
            if moment.year not in _YEARS:
                raise _Unclear(f"is not between {_YEARS[0]} and {_YEARS[-1]}")
            if moment.tzinfo is None:
                self.assumed_utc = self._zone is None
                moment = moment.replace(tzinfo=self._zone or UTC)
            return moment.astimezone(UTC)
        except _Unclear:
            raise
        except (ValueError, ArithmeticError, OSError):
            raise ValueError(_UNREADABLE) from None

    def _moment(self, text: str) -> datetime:
        if len(text) > 80:
            raise ValueError
        if text[4:5] == "-" or text[3:4] == " ":
            try:
                return _standard(text)
            except ValueError:
                pass
        text = " ".join(ascii_digits(text).replace("\u200f", "").replace("\u200e", "").split())
        if _NUMBER.fullmatch(text):
            return _from_number(text)
        if match := _NUMERIC.fullmatch(text):
            text = f"{self._day(match)} {match[5]}".strip()
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        elif match := _EXCEL.match(text):
            text = f"{match[1]} {match[2]} 20{match[3]}{text[match.end() :]}"
        elif not re.search(r"(?<![\d+-])(19|20)\d\d|[A-Za-z]-(19|20)\d\d", text):
            raise _Unclear("has no year of four digits" if re.search(r"\d", text) else _UNREADABLE)
        return _in_words(_GMT.sub("", text.partition(" (")[0]))

    def _day(self, match: re.Match[str]) -> date:
        days = _readings(match[1], match[2], match[3], match[4])
        if len(match[1]) == 4 and days:
            return days["ymd"]
        if len(set(days.values())) > 1 and self._column and not self._told:
            column, self._column = self._column, None
            for other in filter(None, (_NUMERIC.fullmatch(ascii_digits(text[:80])) for text in column())):
                self._learn(_readings(other[1], other[2], other[3], other[4]) if len(other[1]) < 4 else {})
        self._learn(days)
        if not days:
            raise ValueError
        possible = {day for order, day in days.items() if order in self._orders}
        if self._told and not possible:
            raise _Unclear("does not fit --date-order")
        if len(possible := possible or set(days.values())) > 1:
            raise _Unclear("could have the day or the month first. Say which with --date-order dmy or mdy")
        return possible.pop()

    def _learn(self, days: dict[str, date]) -> None:
        """A file that has both orders ends with none, and then each date must speak for itself."""
        if days and not self._told:
            self._orders &= days.keys()


@lru_cache(maxsize=1024)
def _readings(first: str, separator: str, second: str, third: str) -> dict[str, date]:
    spellings = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
    if separator != "-" and len(first) < 4:
        del spellings["ymd"]
    days = {}
    for order, (year, month, day) in spellings.items():
        if len(year) in (2, 4) and len(day) <= 2:
            with suppress(ValueError):
                days[order] = date(int(year) + 2000 * (len(year) == 2), int(month), int(day))
    return days


def _from_number(text: str) -> datetime:
    if len(text) in (8, 12, 14) and text.isdigit() and text.startswith("20"):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    if re.fullmatch(r"\d[.,]\d{1,6}E\+\d+", text):
        raise _Unclear("has lost its digits in a spreadsheet")
    number = float(text.replace(",", "."))
    if number < 100_000:
        return _SPREADSHEET_ZERO + timedelta(seconds=round(number * 86400))
    while number > 1e11:  # milliseconds, microseconds or nanoseconds
        number /= 1000
    return datetime.fromtimestamp(number, UTC)


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise _Unclear(
            f"names the zone {name}, which is not the same everywhere. Write an offset, as in +05:30"
        )
    return offset


def _in_words(text: str) -> datetime:
    """Parsed against two defaults, because dateutil fills in silently whatever is missing."""
    one, other = (
        parser.parse(text, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n), tzinfos=_zone)  # noqa: DTZ001
        for n in (0, 1)
    )
    if one != other:
        raise _Unclear("is not a whole date")
    return one
