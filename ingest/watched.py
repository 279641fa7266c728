"""Which live posts are wanted: the keywords, which may change at any time, and the languages."""

import time
from collections.abc import Collection, Sequence

import regex

from ..core.errors import SettingsError
from ..core.language import UNKNOWN, detect
from ..core.settings import Settings
from ..core.text import fold
from .languages import language
from .options import Options
from .outlet import Outlet

REFRESH_SECONDS = 5
_HOUR = 3600
# "rain" is in "raining" and "#HeavyRain", but not in "train".
_WORD_START = regex.compile(r"(?<![a-z0-9])|(?<=#\w{1,100})")


def _plain(text: str) -> str:
    return " ".join(fold(text).replace("_", " ").split())


def _split(given: Sequence[str] | None) -> tuple[str, ...]:
    return tuple(word for words in given or () for part in words.split(",") if (word := part.strip()))


class Watched:
    """An admin's keywords replace those of the settings. The command line's are watched in any case."""

    def __init__(self, settings: Settings, options: Options) -> None:
        self._given = _split(options.keyword)
        self._default = () if self._given else settings.sources.keywords
        # Twice over, because a post outlives its retention while its incident is open.
        self._days_remembered = 2 * settings.worker.retention_days
        codes = _split(options.lang) or settings.sources.languages
        if wrong := [code for code in codes if not language(code)]:
            raise SettingsError(f"{wrong[0]!r} is no language code. Use ISO 639 codes, such as ar or si.")
        self.languages = sorted(set(filter(None, map(language, codes))))
        self.keywords: tuple[str, ...] = ()
        self._folded: list[str] = []
        self._refresh_at = self._expire_at = 0.0

    def refresh(self, outlet: Outlet) -> tuple[str, ...]:
        """Cheap enough to call for every post."""
        if time.monotonic() >= self._refresh_at:
            chosen = outlet.state.keywords()
            keywords = tuple(dict.fromkeys((*self._given, *(self._default if chosen is None else chosen))))
            self._folded, self.keywords = list(filter(None, map(_plain, keywords))), keywords
            more = f" and {len(keywords) - 10} more" if len(keywords) > 10 else ""
            outlet.about = f"Watching {', '.join(keywords[:10])}{more}." if keywords else ""
            self._refresh_at = time.monotonic() + REFRESH_SECONDS
            if time.monotonic() >= self._expire_at:
                self._expire_at = time.monotonic() + _HOUR
                outlet.state.expire(self._days_remembered)
        return self.keywords

    def await_keywords(self, outlet: Outlet) -> None:
        while not self.refresh(outlet):
            outlet.trouble("paused", "There are no keywords to watch. Set some in the console, or with -k.")
            outlet.pause(REFRESH_SECONDS)

    def has_keyword(self, text: str) -> bool:
        """Other scripts match inside a word too: Arabic joins its prefixes on, and Thai has no spaces."""
        text = _plain(text)
        for keyword in self._folded:
            at = text.find(keyword)
            while at >= 0:
                if not (keyword[0].isascii() and keyword[0].isalnum()) or _WORD_START.match(text, at):
                    return True
                at = text.find(keyword, at + 1)
        return False

    def in_language(self, text: str, declared: Collection[str]) -> bool:
        """What a post declares is often just the language of its author's phone, so the text counts too."""
        if not self.languages or any(code in self.languages for code in declared):
            return True
        detected = detect(text)
        return detected in self.languages or (detected == UNKNOWN and not declared)

    def sole_language(self, declared: Sequence[str]) -> str | None:
        """None, so left to detection, if it declares several or was taken in spite of what it declares."""
        believed = len(set(declared)) == 1 and (not self.languages or declared[0] in self.languages)
        return declared[0] if believed else None
