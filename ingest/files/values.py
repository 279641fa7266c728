"""Ids, coordinates and links, as cells and JSON values hold them."""

import re
from typing import Any

from ...core.text import ascii_digits

_MISSING = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "unknown"))
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d\d?")
_DEGREES = re.compile(
    r"([NSEW]?) ?([-+]?)(\d{1,3}(?:\.\d+)?(?:E[-+]\d\d?)?) ?°? ?"
    r"(?:(?<=[° ])(\d\d?(?:\.\d+)?) ?['′] ?(?:(\d\d?(?:\.\d+)?) ?[\"″])?)? ?([NSEW]?)"
)
_PAIR = re.compile(r"\(?(-?\d{1,3}\.\d+)[,; ]+(-?\d{1,3}\.\d+)(?: [-\d.]+ [\d.]+)?\)?")
_WKT = re.compile(r"POINT ?\((-?[\d.]+) (-?[\d.]+)\)", re.IGNORECASE)
_LINK = re.compile(r"https?://[^\s\"'<>|;\]]+?(?=,? *https?://|,?(?:[\s\"'<>|;\]]|$))")
_MOST_LINKS = 20


def scalar(value: Any) -> str:
    """A cell or a JSON value as text: nothing for a list, an object, or a word for "missing"."""
    if type(value) is str:
        text = value.strip()
    elif type(value) is float and value.is_integer() and abs(value) < 2**53:
        text = str(int(value))
    elif type(value) in (int, float):
        text = str(value)
    else:
        return ""
    return "" if len(text) < 8 and text.lower() in _MISSING else text


def is_rounded(id: str) -> bool:
    """A spreadsheet has turned it into the like of 1.03E+18."""
    return "+" in id and bool(_ROUNDED.fullmatch(id))


def degrees(text: str, limit: int) -> float:
    """Raises `ValueError`."""
    try:
        value = float(text)
    except ValueError:
        match = _DEGREES.fullmatch(ascii_digits(text[:60]).upper().replace(",", ".").replace("\u2212", "-"))
        if not match:
            raise
        before, sign, whole, minutes, seconds, after = match.groups()
        if (before or after) not in (("", "N", "S") if limit == 90 else ("", "E", "W")):
            raise
        value = float(whole) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
        value *= -1 if sign == "-" or (before or after) in ("S", "W") else 1
    if not -limit <= value <= limit:
        raise ValueError
    return value


def point(value: Any) -> tuple[str, str] | None:
    """The latitude and longitude in one value. A bare list does not say which is which, and is not read."""
    if isinstance(value, dict):
        pair = value.get("coordinates")
        if value.get("type") == "Point" and isinstance(pair, list) and len(pair) >= 2:
            return scalar(pair[1]), scalar(pair[0])
        lat, lon = (
            next(filter(None, (scalar(value.get(key)) for key in keys)), "")
            for keys in (("lat", "latitude"), ("lon", "lng", "longitude"))
        )
        return (lat, lon) if lat or lon else None
    if match := _PAIR.fullmatch(text := scalar(value)[:100]):
        return match[1], match[2]
    return (match[2], match[1]) if (match := _WKT.fullmatch(text)) else None


def links(value: Any) -> list[str]:
    items = value[:_MOST_LINKS] if isinstance(value, list) else [value]
    texts = (scalar(item.get("url") if isinstance(item, dict) else item) for item in items)
    return [link for text in texts for link in _LINK.findall(text[:10_000])][:_MOST_LINKS]
