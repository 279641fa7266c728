"""What a recipe says of a member of the paper's kind. Relative paths start from the current folder."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ....models.urgency.paper.spec import Cleaning, Kind
from ...unanimous import SelfTraining

Positive = Annotated[int, Meta(gt=0)]
Language = Annotated[str, Meta(pattern="^[a-z]{2,3}$")]
Mapping = Literal["vecmap", "proc-b"]
WORDS = 200_000


class _Features(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    pass


class FromEncoder(_Features, frozen=True, kw_only=True, tag="encoder"):
    """The mean of a frozen encoder's hidden states."""

    name: str
    """A name on the Hugging Face hub, or a folder."""
    revision: str | None = None
    layers: Positive | None = None
    """Stop after this many. Unset, run them all."""
    cleaning: Cleaning = "paper"


class FromFile(_Features, frozen=True, kw_only=True, tag="vectors"):
    """Published word vectors."""

    path: str
    """A fastText or word2vec file, text or binary."""
    words: Positive = WORDS
    """Read only the first so many, which are the commonest."""


class InDomain(_Features, frozen=True, kw_only=True, tag="in-domain"):
    """fastText vectors, trained on the recipe's own posts, labelled and not."""

    dimensions: Positive = 100
    epochs: Positive | None = None
    """Unset, 5; or up to 50 on a small text."""


class CrossLingual(_Features, frozen=True, kw_only=True, tag="cross-lingual"):
    """The word vectors of English and one other language, mapped into one space."""

    parallel: Annotated[tuple[str, ...], Meta(min_length=1)]
    """Files with an English sentence, a tab and its translation on each line."""
    mapping: Mapping = "vecmap"
    english: str | None = None
    """A file of English vectors. Unset, they are trained on the parallel text and the recipe's posts."""
    other: str | None = None
    """The same for the other language."""
    words: Positive = WORDS
    dimensions: Positive = 100
    epochs: Positive | None = None
    """Unset, 5; or up to 50 on a small text."""


Features = FromEncoder | FromFile | InDomain | CrossLingual


class ClassifierRecipe(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag="classifier", tag_field="kind"
):
    name: str
    features: Features
    classifier: Kind = "mlp"
    self_training: SelfTraining | None = None
    """Unset, one classifier learns from the labels alone."""
    trains_on: tuple[Language, ...] = ()
    """The languages of the posts that it learns from, as ISO 639 codes. Empty, all."""
    votes_on: tuple[Language, ...] = ()
    """The languages of the posts that it may flag. Empty, all."""
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0

    def __post_init__(self) -> None:
        if self.classifier == "cnn" and isinstance(self.features, FromEncoder):
            raise ValueError("The cnn reads word vectors; with an encoder, use mlp, svm or forest")
        # Found now, and not after the minutes that the members before this one take.
        for path in self._files():
            if path is not None and not Path(path).is_file():
                raise ValueError(f"There is no file {path}")

    def _files(self) -> tuple[str | None, ...]:
        if isinstance(self.features, CrossLingual):
            return *self.features.parallel, self.features.english, self.features.other
        return (self.features.path,) if isinstance(self.features, FromFile) else ()
