"""The paper's preprocessing (its section 3.1): lower-case words, with hashtags split into theirs."""

from collections.abc import Callable
from functools import cache, lru_cache

import regex

from ....core.language import detect
from ..cleaning import clean
from .spec import Cleaning

# The segmenter knows only English, and its time grows faster than a tag's length.
_HASHTAG = regex.compile(r"(?<!&)#([A-Za-z0-9]{1,48}+)(?![\p{L}\p{M}\p{N}])")
_UNSEGMENTED = regex.compile(r"[\p{Sinhala}\p{Oriya}]")
_APOSTROPHE = regex.compile("['’]")
# Vowel signs are marks, and Sinhala spells with the zero-width joiner.
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}\u200c\u200d]*")


@cache
def _segmenter() -> Callable[[str], list[str]]:
    from wordsegment import Segmenter

    segmenter = Segmenter()
    segmenter.load()
    return segmenter.segment  # type: ignore[no-any-return]


@lru_cache(maxsize=50_000)
def _segmented(tag: str) -> str:
    return "_".join(_segmenter()(tag))


def preprocess(text: str) -> str:
    """Words with one space between them: no links, user names or special characters."""
    if "#" in text:
        # A tag is only respelt here, with underscores, so that one within a link still goes with the link.
        respell = str if _UNSEGMENTED.search(text) else _segmented
        text = _HASHTAG.sub(lambda match: "#" + respell(match[1].lower()), text)
    return " ".join(_WORD.findall(_APOSTROPHE.sub("", clean(text)).lower()))


def language_of(text: str) -> str:
    return detect(clean(text))


CLEANERS: dict[Cleaning, Callable[[str], str]] = {"paper": preprocess, "light": clean}
