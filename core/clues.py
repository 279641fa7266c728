"""What triage reads in a post, and the contract by which storage asks for it."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from .post import Post

STEM = 32
"""Characters that a cut-off retweet must have in common with its original."""


class Place(Struct, frozen=True, kw_only=True):
    name: str | None
    """None for bare coordinates."""
    lat: float
    lon: float
    sure: bool
    origin: str
    """`coordinates`, `team` (the team's own file), `gazetteer` or `operator`."""


class Clues(Struct, frozen=True, kw_only=True):
    """What decides whether two posts are one plea."""

    digest: int
    """Equal for texts that differ only in noise. Necessary for two whole texts to fold, not sufficient."""
    stem: int
    """Equal for texts that begin alike: how a cut-off retweet and its whole text find each other."""
    words: str
    """The folded text, less its noise."""
    marks: frozenset[str]
    """Closing hashtags, accents, coordinates and telling links: a copy may add or drop, but not swap them."""
    writer: str | None
    """Who first wrote the words, if known: the author, or whoever a retweet names."""
    origin: str | None
    """The id of the post that first had the words, if known."""
    repost: bool
    cut: bool
    vague: bool
    """So short that strangers may well write the same."""


class Triage(Protocol):
    """Pure functions of their arguments and the settings. Any thread may call them, with any text."""

    def clues(self, post: Post) -> Clues: ...

    def choose(self, clues: Clues, incidents: Sequence[Sequence[Clues]]) -> int | None:
        """Which of these incidents, each given as its known wordings, the post is a copy of."""

    def follows(self, later: Post, earlier: Post) -> bool:
        """Whether an author's later plea can be about the same people as an earlier one."""

    def phones(self, text: str) -> tuple[str, ...]:
        """Ready to dial: ASCII digits, with their `+`."""

    def place(self, post: Post) -> Place | None: ...
