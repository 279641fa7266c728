"""The JSON files of a bundle's dialect part.

model.json                  a `ModelSpec`
members/NAME/               `member.json`, a `MemberSpec`, beside the member's weights
features/NAME.safetensors   an n-gram vocabulary, which members share
update.safetensors          what the trainer service has learnt, if anything
reference.safetensors       held-out rows to judge that by
"""

from typing import Literal

from msgspec import Struct

from ..ngrams import Ngrams
from .text import Normaliser

MODEL_FILE = "model.json"
MEMBER_FILE = "member.json"
ARRAYS_FILE = "member.safetensors"
UPDATE_FILE = "update.safetensors"
REFERENCE_FILE = "reference.safetensors"

VARIETIES = ("dialect", "standard")

Method = Literal["hard", "hard-majority", "soft", "manual", "bayesian", "stacked"]


class MemberSpec(Struct, frozen=True, kw_only=True):
    kind: Literal["linear", "trees", "encoder"]
    normaliser: Normaliser
    ngrams: Ngrams | None = None
    features: str | None = None
    """The name of its vocabulary."""


class Vote(Struct, frozen=True, kw_only=True):
    """How the members' scores become one distribution over `labels`."""

    method: Method
    labels: list[str]
    members: list[str]
    weights: list[float]
    scales: list[float]
    """What each member's scores are multiplied by to give log-probabilities."""
    offsets: list[float]
    """Added to each label's log-probability."""


class Curve(Struct, frozen=True):
    """From the log-odds that a vote gives its answer to the log-odds that the answer is right."""

    slope: float
    intercept: float


class ModelSpec(Struct, frozen=True, kw_only=True):
    country: Vote
    province: Vote | None
    standard: Vote | None
    """Its labels are `VARIETIES`."""
    favour: list[float]
    """Multiplies each country's probability when the answer is picked, to give rare ones a chance."""
    country_curves: dict[str, Curve]
    """By region, as are `region_curves`."""
    region_curves: dict[str, Curve]
    show_from: float
