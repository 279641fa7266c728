"""The model that a long-running process serves, which changes with each promotion and rollback."""

import logging
from collections.abc import Callable

from ..core.assessment import Assessment, Assessor
from ..core.errors import ModelError, StorageError, TocsinError
from ..core.retraining import Promotion, Published
from ..core.service import Service, describe
from ..core.settings import Settings
from .bundle import Bundle
from .promoted import Shelf

log = logging.getLogger(__name__)

POLL_SECONDS = 3

# Between them they reach the screen, the last layer and the dialect model, so all is loaded before a switch.
_TRIAL = (
    "Lovely weather today",
    "Help, we are trapped on the roof and the water is rising",
    "الحقونا احنا محاصرين فوق السطح والميه بتزيد",
)


class Serving:
    """Call it, from any thread, for the model to use on one batch. That never blocks."""

    def __init__(self, settings: Settings, load: Callable[[Settings], Assessor]) -> None:
        self._settings, self.shelf = settings, Shelf(settings)
        self._followed: dict[str, Promotion] | None = None if self.shelf.noted() else {}
        self._model = load(settings)
        self._complaint = ""

    def __call__(self) -> Assessor:
        return self._model

    def refresh(self, published: Published) -> None:
        """Switch, if another model should serve. Whatever goes wrong, the old one serves on."""
        try:
            if self.shelf.wanted(published.promotions()) != self._followed:
                self.shelf.follow(published, self._switch)
                self._followed, self._complaint = self.shelf.live, ""
        except Exception as error:
            complaint = str(error) if isinstance(error, TocsinError) else f"{describe(error)}."
            if complaint != self._complaint:
                level = logging.WARNING if isinstance(error, StorageError) else logging.ERROR
                log.log(level, "Cannot look for a newer model. %s", complaint)
            self._complaint = complaint

    def follow(self, published: Published, service: Service) -> None:
        """Refresh now, and then in a thread of `service`. A new model loads while the old one serves."""

        def watch() -> None:
            while not service.stop.wait(POLL_SECONDS):
                self.refresh(published)

        self.refresh(published)
        service.start("model", watch)

    def _switch(self, bundle: Bundle) -> None:
        from .model import Model

        new = self._model
        try:
            if bundle.version != new.version:
                new = Model(bundle, self._settings.model, new.encoders if isinstance(new, Model) else None)
            answers = [*new.screen(_TRIAL), *new.assess(_TRIAL)]
        except (ModelError, MemoryError):
            raise
        except Exception as error:
            raise ModelError(f"It cannot be run: {describe(error)}.") from None
        if not all(0 <= (a.urgency if isinstance(a, Assessment) else a) <= 1 for a in answers):
            raise ModelError("Its scores are not numbers from 0 to 1.")
        self._model = new
