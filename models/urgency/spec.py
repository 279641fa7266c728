"""`urgency.json`: the ensemble's members and every line that it draws. All lines are in log odds."""

from msgspec import Struct

SPEC_FILE = "urgency.json"
HEADS_FILE = "heads.safetensors"
SHORTCUTS_FILE = "shortcuts.safetensors"
PROJECTION_FILE = "encoder/projection.safetensors"
CLEANING_FILE = "encoder/cleaning.json"


class Voter(Struct, frozen=True, kw_only=True):
    name: str
    kind: str
    """`encoder`, `lexical`, or `classifier` for one of the paper's."""
    line: float
    """The member votes urgent from here up."""
    weight: float
    """Of its log odds, in those of the calibrated score."""


class Exit(Struct, frozen=True, kw_only=True):
    """A place to stop early. Depth 0 is the screen."""

    depth: int
    urgent: float
    """A post leaves only if its odds of being urgent are below this, and its level is plain:"""
    calm: float
    """level 0, if its odds of level 1 or more are below this,"""
    warning: float | None
    """or level 1, if they are above this."""
    strangers: bool
    """Whether text that the screen knows little about may leave here."""
    language: str = ""
    """The one language that this rule is for. If empty, it is for those with no rule of their own."""


class UrgencySpec(Struct, frozen=True, kw_only=True):
    voters: tuple[Voter, ...]
    bias: float
    """Of the calibrated score."""
    warning: float
    """A post that is not urgent is level 1 from these odds of level 1 or more."""
    extreme: float
    """An urgent post is level 3 from these odds of 3 against 2."""
    needs: tuple[float, ...]
    gravity: float = 1
    """For the encoder's vote, the odds of level 3 count this many times: such a plea costs most to lose."""
    exits: tuple[Exit, ...] = ()
    languages: tuple[str, ...] = ()
    """Those in which the screen has seen enough pleas to be trusted."""
