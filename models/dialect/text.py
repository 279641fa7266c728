"""The ways a text is normalised before a member reads it. Stored models depend on each staying as it is."""

import html
import unicodedata
from collections.abc import Callable
from typing import Literal

import regex

Normaliser = Literal["light", "folded", "paper"]

# A few lines tell a dialect as well as a page does, and the cost of a post stays bounded.
MAX_READ = 400

# NADI 2021 and 2023 have USER, URL and NUM where the handles, links and numbers were.
_ADDRESSES = regex.compile(
    r"https?://\S+|(?:www|pic\.twitter)\.\S+|@\w+|\b(?:RT|USER|URL|NUM)\b", regex.ASCII
)
_MARKS = regex.compile(r"[\p{Mn}\p{Cf}\u0640]+")
_SILENT = regex.compile(r'[#_"\p{N}\p{Cc}\p{Cs}]+')
_RUNS = regex.compile(r"(.)\1\1+")
_SYMBOLS = regex.compile(r"[^\p{L}\s]+")
_LATIN_HASHTAGS = regex.compile(r"#[A-Za-z0-9_]+\b")
_SPELLINGS = str.maketrans("أإآٱةىیک", "ااااهييك")


def _plain(text: str) -> str:
    text = _MARKS.sub("", unicodedata.normalize("NFKC", text).lower())
    return str(_RUNS.sub(r"\1\1", _SILENT.sub(" ", text)))


def readable(text: str) -> str:
    """The start of the text, less its handles and links."""
    return str(_ADDRESSES.sub(" ", html.unescape(text[: 10 * MAX_READ]))).strip()[:MAX_READ]


def light(text: str) -> str:
    """No handles, links, numbers, diacritics or long runs. Punctuation and emoji stay, as words."""
    return " ".join(_SYMBOLS.sub(r" \g<0> ", _plain(readable(text))).split())


def folded(text: str) -> str:
    """`light`, with one form for the letters that people spell in several ways."""
    return light(text).translate(_SPELLINGS)


def paper(text: str) -> str:
    """Gaanoun and Benelallam (2020), section 2.2: letters alone, and of the hashtags only the Arabic."""
    return " ".join(_SYMBOLS.sub(" ", _plain(_LATIN_HASHTAGS.sub(" ", readable(text)))).split())


def identity(text: str) -> str:
    """Equal for two texts that differ only in what some normaliser removes."""
    return paper(text).translate(_SPELLINGS)


NORMALISERS: dict[Normaliser, Callable[[str], str]] = {"light": light, "folded": folded, "paper": paper}
