"""Triage as one object, for storage to call."""

import re
from functools import cached_property

from msgspec.structs import replace

from ..core.clues import Place
from ..core.post import Post
from ..core.settings.desk import DeskSettings
from . import grouping
from .phones import phones
from .place_lists import Bounds, within
from .places import Gazetteer, near

MARGIN = 0.25  # degrees around the outermost towns

# As a phone's "share my location" and map links write them.
_COORDINATES = re.compile(r"(?<![\d.])(-?\d{1,2}\.\d{4,})(?:, ?|%2C| )(-?\d{1,3}\.\d{4,})(?!\.?\d)")


class Reader:
    """Implements `Triage`. Raises `SettingsError` for an unknown country or a faulty places file."""

    clues = staticmethod(grouping.clues)
    choose = staticmethod(grouping.choose)
    follows = staticmethod(grouping.follows)
    phones = staticmethod(phones)

    def __init__(self, settings: DeskSettings) -> None:
        self._bounds = settings.bounds
        self._gazetteer = Gazetteer(settings)

    def place(self, post: Post) -> Place | None:
        written = _COORDINATES.search(post.text)
        if written and abs(lat := float(written[1])) <= 90 and abs(lon := float(written[2])) <= 180:
            return Place(name=None, lat=lat, lon=lon, sure=self._in_region(lat, lon), origin="coordinates")
        named = self._gazetteer.find(post.text)
        # A retweet's coordinates are those of whoever passed it on.
        if post.lat is None or post.lon is None or grouping.clues(post).repost:
            return named
        tagged = Place(name=None, lat=post.lat, lon=post.lon, sure=True, origin="coordinates")
        if named and near(named, tagged):
            return replace(tagged, name=named.name)
        # A relative far away may be writing about the place named.
        return replace(named, sure=False) if named and named.sure else tagged

    def bounds(self) -> Bounds | None:
        """West, south, east and north of the region, if one is set."""
        return self._bounds or self._extent

    def towns(self, limit: int) -> list[Place]:
        """For a map's labels: the team's places, then the largest towns."""
        return self._gazetteer.places[:limit]

    @cached_property
    def _extent(self) -> Bounds | None:
        if not (places := self._gazetteer.places):
            return None
        lats, lons = [place.lat for place in places], [place.lon for place in places]
        return min(lons) - MARGIN, min(lats) - MARGIN, max(lons) + MARGIN, max(lats) + MARGIN

    def _in_region(self, lat: float, lon: float) -> bool:
        bounds = self.bounds()
        return bounds is None or within(bounds, lat, lon)
