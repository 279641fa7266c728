"""Text in, scores out. `load().assess(texts)` is the Python API."""

import gc
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..core.settings import Settings
    from .model import Model


def load(settings: "Settings | None" = None) -> "Model":
    """The serving model, as the settings have it; by default, those that the `tocsin` command would read.

    That is the trainer's latest, if a worker, the trainer or `tocsin models` has put it in the data folder.
    The first call on a machine downloads the encoder. Raises `ModelError` if the bundle is damaged.
    """
    collecting = gc.isenabled()
    gc.disable()  # it would take a fifth of the time of importing torch, and find nothing
    try:
        from ..core.settings import load_settings
        from .model import Model
        from .promoted import Shelf
    finally:
        if not gc.get_freeze_count():  # files what was imported as old, without a look at each object
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()

    settings = settings or load_settings()
    return Model(Shelf(settings).serving(), settings.model)
