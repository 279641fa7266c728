"""What names an encoder in a bundle or a recipe."""

from msgspec import Struct

LABSE = "sentence-transformers/LaBSE"
LABSE_REVISION = "836121a0533e5664b21c7aacc5d22951f2b8b25b"

SPEC_FILE = "encoder.json"
WEIGHTS_FILE = "weights.safetensors"


class EncoderSpec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str = LABSE
    """A name on the Hugging Face hub, or a folder."""
    revision: str | None = None
    """A commit on the hub. A recipe may leave it out; a bundle records the one that it was trained on."""
    layers: int | None = None
    """Stop after this many. Unset, run them all."""
    window: int = 96
    """The most tokens read at once. A longer text is read as several windows that overlap."""
