"""Members that read the text for themselves, as the paper's do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from ..encoder.engine import Encoders
from .outputs import Floats


class Member(Protocol):
    """Any thread may call it, and several at once. It takes any `str`, and reads it to its end."""

    def logits(self, texts: Sequence[str]) -> Floats:
        """The finite log odds that each text, given as it was written, is urgent."""


def load_member(folder: Path, encoders: Encoders) -> Member:
    from .paper import load  # the default model has no such member, and need not import them

    return load(folder, encoders)
