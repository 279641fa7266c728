"""Which Arabic dialect a text is in."""

from pathlib import Path
from typing import TYPE_CHECKING

from .model import DialectModel
from .script import is_arabic

if TYPE_CHECKING:
    from ..encoder.engine import Encoders

__all__ = ["DialectModel", "is_arabic", "load"]


def load(folder: Path, encoders: "Encoders") -> DialectModel:
    """The model in a bundle's `dialect` part, which the caller has verified."""
    return DialectModel(folder, encoders)
