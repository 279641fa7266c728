"""An invented flood in an invented town, for a first look. Its phone numbers are ones kept for fiction."""

from importlib.resources import files

import msgspec

from ..core.post import Post, now
from ..core.settings import Settings
from .options import Options
from .outlet import Outlet

_SECONDS_APART = 0.6


class Sample:
    name = "sample"
    live = False

    def __init__(self, speed: float) -> None:
        self._gap = _SECONDS_APART / speed if speed else 0

    def run(self, outlet: Outlet) -> None:
        for line in files(__package__).joinpath("sample.jsonl").read_bytes().splitlines():
            fields = msgspec.json.decode(line) | {"source": self.name, "created_at": now()}
            outlet.heard()
            outlet.give(msgspec.convert(fields, Post))
            outlet.pause(self._gap)


def open_source(settings: Settings, options: Options) -> Sample:
    return Sample(1 if options.speed is None else options.speed)
