"""Text in, scores out. `load().assess(texts)` is the Python API."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..core.settings import Settings
    from .model import Model


def load(settings: "Settings | None" = None) -> "Model":
    """The serving model, as the settings have it; by default, those that the `tocsin` command would read.

    The first call on a machine downloads the encoder. Raises `ModelError` if the bundle is damaged.
    """
    from ..core.settings import load_settings
    from .bundle import open_bundle
    from .model import Model  # imports torch, which takes a second

    settings = settings or load_settings()
    return Model(open_bundle(settings.model.bundle), settings.model)
