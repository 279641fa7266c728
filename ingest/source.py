"""The one interface behind which every source stands."""

from typing import Protocol

from .outlet import Outlet


class Source(Protocol):
    @property
    def name(self) -> str:
        """What the console and the metrics call it. It holds no secret."""

    @property
    def live(self) -> bool:
        """It goes on until it is stopped, as a stream does and a file does not."""

    def run(self, outlet: Outlet) -> None:
        """Give messages to `outlet` until there are no more, or `outlet` raises `Stopped`.

        Runs in a thread of its own, and may block. It rides out whatever waiting can cure, and raises a
        `TocsinError` for the rest.
        """
