"""Reading a service's JSON, in which any part may be missing or of another type."""

import json
from typing import Any


def parse(data: bytes | str) -> Any:
    """None if it is not JSON. The standard parser takes a lone surrogate, as some posts have."""
    try:
        return json.loads(data if isinstance(data, str) else data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def text_at(value: Any, *path: str | int) -> str | None:
    found = at(value, *path)
    return str(found) if type(found) in (str, int) and found != "" else None


def list_at(value: Any, *path: str) -> list[Any]:
    found = at(value, *path)
    return found if isinstance(found, list) else []
