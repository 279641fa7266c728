"""What an operator types, checked before it is stored."""

from collections.abc import Iterable
from datetime import datetime

from ...core.assessment import NEEDS
from ...core.clues import Place
from ...core.errors import InputError
from ...core.record import storable
from .description import in_order

LONGEST_NOTE = 10_000
LONGEST_NAME = 200


def text(value: str, what: str, longest: int = LONGEST_NOTE, *, required: bool = False) -> str:
    if len(value) > longest:
        raise InputError(f"{what} can have at most {longest:,} characters.")
    if required and not value.strip():
        raise InputError(f"{what} cannot be empty.")
    return storable(value.strip())


def level(value: int) -> int:
    if value not in range(4):
        raise InputError("A level is 0, 1, 2 or 3.")
    return value


def needs(values: Iterable[str]) -> tuple[str, ...]:
    chosen = set(values)
    if not chosen <= set(NEEDS):
        raise InputError(f"A need is one of {', '.join(NEEDS)}.")
    return in_order(chosen)


def minutes(value: float) -> float:
    if not 0 < value <= 10_080:
        raise InputError("A follow-up can be from a moment to a week away.")
    return value


def place(lat: float | None, lon: float | None, name: str | None) -> Place | None:
    if lat is None and lon is None:
        return None
    if lat is None or lon is None or not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError("A place needs a latitude from -90 to 90 and a longitude from -180 to 180.")
    name = text(name or "", "A place's name", LONGEST_NAME)
    return Place(name=name or None, lat=lat, lon=lon, sure=True, origin="operator")


def moment(value: datetime | None, now: datetime) -> datetime:
    if value is not None and (value.tzinfo is None or abs(value - now).days > 365):
        raise InputError("A time needs its zone, and must be within a year of now.")
    return value or now
