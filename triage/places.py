"""The place that a text names: one of the team's own, or a town of the region."""

import math
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice

import regex
from msgspec import Struct
from msgspec.structs import replace

from ..core.clues import Place
from ..core.settings.desk import DeskSettings
from ..core.text import IDEOGRAPHS, UNSPACED_LETTERS, fold, split, words
from .phones import LINK
from .place_lists import team_places, towns_of

NEAR_KM = 30
"""Places that one text names agree if they are this close."""
LONGEST_NAME = 5
SMALL = 15_000
"""People, below which a town's name must be used as a place to be believed."""
CITY = 200_000
"""People, from which a town's old and foreign names are still in use."""

# Words that make a place of the name beside them. Turkish joins its own with an apostrophe.
_BEFORE = frozenset(words("in at near from en em sa di nel bei في قرب منطقة قرية مدينة в у під"))
_AFTER = frozenset(words("village town area district da de ta te dan den köyü mahallesi में गांव"))
# Beside one of these, a town's name is that of a road or a building, which may be anywhere.
_NAMESAKE_BEFORE = frozenset(words("شارع طريق حي مدرسة مسجد فندق rue avenue calle avenida rua jalan улица"))
_NAMESAKE_AFTER = frozenset(
    words(
        "road rd street st avenue ave lane drive boulevard blvd highway hwy square creek river hotel "
        "apartments mawatha marg caddesi cad sokak sokağı bulvarı apartmanı sitesi"
    )
)
# Towns' names that more often mean a season or a part of the world.
_WIDER = frozenset(
    words("spring summer autumn winter asia africa europe america india china pacific atlantic")
)

# Words of pleas that are also the names of towns.
_EVERYDAY = frozenset(
    words(
        "the of and help hope home house water river lake bridge church school hospital center centre "
        "central storm city town village north south east west "
        "street road hill valley beach bay island park union liberty "
        "mobile police normal god man men pray mercy grace faith safe food boat post army best new old big "
        "high low top early many much most same run ran can may march friend friends story energy power "
        "rescue relief surprise welcome mission camp colony market station university airport "
        "port stadium temple deal sale save wall rain snow wind light gas fort bar day sunday monday "
        "friday thursday august tornado hurricane cyclone earth college nice san son van "
        "ana bana bir var yok çok kat ben sen biz göle "
        "الله مدينة المدينة الماء البيت الناس السلام النصر الخير الجديدة القديمة الوادي الجبل البحر "
        "علي محمد احمد على الى من في عن بيت دار راس عين باب بني ابو ام"
    )
)
_NOT_PROSE = regex.compile(rf"{LINK.pattern}|@\w+")
_HASHTAG = regex.compile(r"#\w+")
_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")
_LOWER_CASE = regex.compile(r"(?<![\w#])\p{Ll}[\p{L}\p{M}]*")
_PROPER = regex.compile(r"(?<=[\p{Ll}\p{N},:] )\p{Lu}\p{Ll}[\p{L}\p{M}]*")
_ADDRESSED = regex.compile(r"(?<=[,\d] )\p{Lu}\w+|#\w+")
_UNSPACED = regex.compile(rf"[{IDEOGRAPHS}{UNSPACED_LETTERS}]")
_INDIC = regex.compile(r"[\u0900-\u0dff]")
_ARABIC_PREFIX = regex.compile(r"^(?:[وف]?[بل]|[وف])(?=...)")


class _Bearer(Struct, frozen=True):
    """A place, under one of its names."""

    place: Place
    small: bool = False
    """So little known that its name is likelier to be a word or a person."""
    city: bool = False
    """So well known that its name alone is believed."""
    loose: bool = False
    """The name is a part of its own, as Cebu is of Cebu City, and may mean the province."""


class _Mention(Struct, frozen=True):
    bearers: list[_Bearer]
    doubtful: bool
    bare: bool = False
    """Nothing marks it as a place, so it may be a person."""


class Gazetteer:
    def __init__(self, settings: DeskSettings) -> None:
        """With no region set it knows no towns: most words are a town somewhere."""
        self.places: list[Place] = []
        """The team's first, then towns from the largest down."""
        self._named: dict[str, list[_Bearer]] = defaultdict(list)
        for place, names in team_places(settings.places_file) if settings.places_file else ():
            self.places.append(place)
            for name in set(map(_spelt, names)) - {""}:
                self._named[name].append(_Bearer(place))
        taken = set(self._named)
        for town in towns_of(settings):
            place = Place(
                name=town.name, lat=town.latitude, lon=town.longitude, sure=True, origin="gazetteer"
            )
            self.places.append(place)
            own, small = _spelt(town.name), town.population < SMALL
            for name in {own, *map(_spelt, town.other_names())} - taken:
                loose = name != own and f" {name} " in f" {own} "
                forgotten = town.population < CITY and _is_nickname(name, own)
                if _distinctive(name) and not forgotten and not (small and loose):
                    one_word = " " not in name
                    city = town.population >= CITY or not one_word
                    self._named[name].append(_Bearer(place, small and one_word, city, loose))
        self._openings = {name.partition(" ")[0] for name in self._named}

    def find(self, text: str) -> Place | None:
        """Sure only if the name has one bearer, is used as a place, and nowhere far off is named too."""
        found = list(islice(self._mentions(text), 20)) if self._named else []
        if not found:
            return None
        first, *others = sorted(
            found, key=lambda one: (one.bearers[0].place.origin != "team", one.doubtful, one.bare)
        )
        context = [[bearer.place for bearer in other.bearers] for other in others if not other.doubtful]
        agreeing = [
            bearer
            for bearer in first.bearers
            if all(any(near(bearer.place, place) for place in named) for named in context)
        ]
        best = (agreeing or first.bearers)[0]
        sure = bool(agreeing) and not (first.doubtful or first.bare)
        sure = sure and all(near(best.place, one.place) for one in agreeing)
        return replace(best.place, sure=sure)

    def _mentions(self, text: str) -> Iterator[_Mention]:
        prose = _HASHTAG.sub(lambda tag: _HUMP.sub(" ", tag[0]), _NOT_PROSE.sub(" ", text))
        tokens = words(prose)
        lower_case = {fold(word) for word in _LOWER_CASE.findall(prose)}
        proper = {fold(word) for word in _PROPER.findall(prose)}
        addressed = set(words(_HUMP.sub(" ", " ".join(_ADDRESSED.findall(text)))))
        for name, start, end in self._names(tokens):
            bearers = self._named[name]
            if bearers[0].place.origin == "team":
                yield _Mention(bearers, doubtful=False)
                continue
            before, after = tokens[start - 1] if start else "", "".join(tokens[end : end + 1])
            cued, cased, best = before in _BEFORE or after in _AFTER, name.upper() != name, bearers[0]
            unlikely = best.small and not cued
            if unlikely and cased and name not in proper:
                continue
            bare = cased and not (cued or best.city or name in addressed)
            otherwise = name in lower_case or name in _WIDER
            namesake = before in _NAMESAKE_BEFORE or after in _NAMESAKE_AFTER
            yield _Mention(bearers, unlikely or otherwise or namesake or best.loose, bare)

    def _names(self, tokens: list[str]) -> Iterator[tuple[str, int, int]]:
        """Each known name, the longest where they overlap, and the tokens that it spans."""
        at = 0
        while at < len(tokens):
            token, end = tokens[at], at + 1
            if _UNSPACED.match(token):
                yield from ((name, at, end) for name in self._inside(token))
            else:
                spans = (
                    (" ".join([stem, *tokens[at + 1 : stop]]), at, stop)
                    for stem in _stems(token)
                    if stem in self._openings
                    for stop in range(min(at + LONGEST_NAME, len(tokens)), at, -1)
                )
                if span := next((span for span in spans if span[0] in self._named), None):
                    yield span
                    end = span[2]
            at = end

    def _inside(self, run: str) -> Iterator[str]:
        at = 0
        while at < len(run):
            name = next((run[at : at + n] for n in range(16, 1, -1) if run[at : at + n] in self._named), "")
            if name:
                yield name
            at += len(name) or 1


def _stems(word: str) -> list[str]:
    """The word, and what it is without an Arabic preposition or an Indic case ending."""
    if word.isascii():
        return [word]
    if _INDIC.match(word):
        return [word, *(word[:-cut] for cut in (1, 2, 3) if len(word) - cut >= 4)]
    return [word, _ARABIC_PREFIX.sub("", word), *(["ا" + word[1:]] if word.startswith("لل") else [])]


def _spelt(name: str) -> str:
    return " ".join(words(name))


def _is_nickname(name: str, own: str) -> bool:
    """GeoNames lists what a town was once called, and that is often a common word."""
    return name.isascii() and name != own and SequenceMatcher(None, name, own).ratio() < 0.6


def _distinctive(name: str) -> bool:
    parts = split(name)
    shortest = 2 if _UNSPACED.match(name) else 4 if name.isascii() else 3
    return len(name) >= shortest and not _EVERYDAY.issuperset(parts) and not name.isdigit()


def near(one: Place, other: Place) -> bool:
    east = (one.lon - other.lon) * math.cos(math.radians(one.lat))
    return math.hypot(one.lat - other.lat, east) * 111 <= NEAR_KM
