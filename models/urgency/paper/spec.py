"""`member.json`: what a member of the paper's kind is made of."""

from typing import Literal

from msgspec import Struct

from ...encoder.spec import EncoderSpec

# Any change to a member's files, or to what `preprocess` returns, needs a new number.
FORMAT = 1
SPEC_FILE = "member.json"

Kind = Literal["svm", "forest", "mlp", "cnn"]
Cleaning = Literal["paper", "light"]


class MemberSpec(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    classifier: Kind
    count: int
    """How many classifiers vote."""
    cleaning: Cleaning = "paper"
    encoder: EncoderSpec | None = None
    """Unset, the features are the word vectors in the member's folder."""
    votes_on: tuple[str, ...] = ()
    """The languages that it votes on. Empty, all."""


def classifier_file(index: int) -> str:
    return f"classifier-{index}.safetensors"
