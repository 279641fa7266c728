"""Time zones, as users name them."""

from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo

from .errors import InputError


def zone_named(name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise InputError(f"There is no time zone {name!r}. Give a name such as Asia/Colombo.") from None
