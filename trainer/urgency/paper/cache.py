"""Results on disk, named by what they were made from."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from ....models.bundle import Arrays, read_arrays, write_arrays


def digest(*inputs: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(inputs)).hexdigest()[:16]


def keep(path: Path, arrays: Arrays) -> None:
    """The file is there whole or not at all, whenever the run is stopped."""
    draft = path.with_suffix(f".{os.getpid()}.draft")
    write_arrays(draft, arrays)
    draft.replace(path)


def cached(path: Path, make: Callable[[], Arrays]) -> Arrays:
    if not path.exists():
        keep(path, make())
    return read_arrays(path)
