"""What the models say of a text, and the contract by which the workers ask them."""

from collections.abc import Sequence
from typing import Any, Protocol

from msgspec import Struct, structs

NEEDS = ("rescue", "medical", "missing", "food_water", "shelter", "evacuation", "violence", "other")
LEVELS = ("not urgent", "somewhat urgent", "definitely urgent", "extremely urgent")
URGENT_LEVEL = 2


class Dialect(Struct, frozen=True, kw_only=True):
    """The best guess at an Arabic dialect. It helps to find a speaker, and is never a location."""

    country: str
    """ISO 3166 alpha-2."""
    province: str
    region: str
    confidence: float
    """The calibrated probability that `country` is right."""
    standard: bool
    """The text is Standard Arabic, so the guess means little."""
    show: str | None = None
    """What is sure enough to show an operator: `country`, `region`, or nothing."""


class Assessment(Struct, frozen=True, kw_only=True):
    lang: str
    """Detected; `und` if the text does not tell."""
    urgent: bool
    """The any-positive vote of the members."""
    urgency: float
    """The calibrated probability that the post is of level 2 or 3."""
    level: int
    """0 to 3; 2 or more exactly when `urgent`."""
    needs: tuple[str, ...]
    votes: dict[str, bool]
    dialect: Dialect | None
    model: str
    cues: tuple[str, ...] = ()
    """The words that weighed most towards an urgent vote."""
    features: bytes | None = None
    """What the heads read, if the text reached the end of the encoder. The trainer learns from these."""

    def row(self) -> dict[str, Any]:
        """The keys that `classify` and `export` give, beside a post's `id` and `text`."""
        row = structs.asdict(self)
        del row["features"]
        row["dialect"] = self.dialect and structs.asdict(self.dialect)
        return row


class Assessor(Protocol):
    """A serving model. Both methods block, take any `str`, and answer in the order asked.

    A text's answer does not depend on the others in its batch, beyond rounding. One thread may screen
    while another assesses. `ModelError` means that the model itself is broken, whatever the text.
    """

    @property
    def version(self) -> str:
        """The bundle's name, as in `Assessment.model`."""

    @property
    def feature_space(self) -> str:
        """The hash of the bundle's encoder part: `features` of equal hashes can be compared."""

    def screen(self, texts: Sequence[str]) -> list[Assessment | float]:
        """Cheaply settle the plain texts, exactly as `assess` would.

        Each of the rest gets a score from 0 to 1, higher for a likelier plea.
        """

    def assess(self, texts: Sequence[str]) -> list[Assessment]: ...
