"""What a text is indexed under, and what a search looks for.

A term is a checksum, so the index holds no readable word, even in pages that it has yet to reuse.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from zlib import crc32

import regex

from ...core.text import IDEOGRAPHS, UNSPACED_LETTERS, fold, split

LONGEST_PREFIX = 10
PHONE_DIGITS = 7
"""A number is found by its last digits, with or without its country code."""
MOST_TERMS = 100_000
"""Postgres takes at most 1 MB of them for a row."""

_SHORT_LINK = re.compile(r"https?://t\.co/\w+|https?://(?:www\.)?")
_HUMPED = re.compile(r"#\w*[a-z][A-Z]\w*")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DIGIT_GROUPS = re.compile(r"\d+(?:[ ().-]{1,3}\d+)*")
_DIGITS = re.compile(r"\d+")
_SYMBOL = regex.compile(r"\p{So}")
_IDEOGRAPH = regex.compile(rf"[{IDEOGRAPHS}]")
_UNSPACED = regex.compile(rf"[{UNSPACED_LETTERS}]")
# Arabic and Hebrew join their article, conjunctions and prepositions to the front of a word.
_ARTICLE = re.compile(r"^ال(?=...)")
_JOINED = re.compile(r"[وف]?(?:[بك]?ال|لل|[بلك])|[وف]|ו?[הבלמש]|ו")


@lru_cache(maxsize=1 << 12)
def tag(kind: str, value: object = "") -> str:
    """A term for something other than a word, such as a language."""
    return _term(f"{kind}:{value}")


def of_text(text: str) -> set[str]:
    if "://" in text:
        text = _SHORT_LINK.sub(" ", text)
    if "#" in text:
        text = " ".join([text, *(_HUMP.sub(" ", humped) for humped in _HUMPED.findall(text))])
    folded = fold(text)
    found: set[str] = set()
    for word in _words(folded):
        found.update(_of_word(word) if len(word) < 40 else _of_word.__wrapped__(word))
    for run in _DIGIT_GROUPS.findall(folded):
        digits = ""
        for group in _DIGITS.findall(run) if len(run) >= PHONE_DIGITS else ():
            digits = (digits + group)[-PHONE_DIGITS:]
            found.add(_term(digits))
    return found if len(found) <= MOST_TERMS else set(sorted(found)[:MOST_TERMS])


def of_search(text: str) -> set[str]:
    """A post matches if it has them all. A search with no word in it matches nothing."""
    folded = _DIGIT_GROUPS.sub(_phone, fold(_SHORT_LINK.sub(" ", text)))
    return {_term(piece) for word in _words(folded) for piece in _sought(word)} or {tag("nothing")}


def _words(folded: str) -> list[str]:
    return split(folded) if folded.isascii() else split(folded) + _SYMBOL.findall(folded)


def _phone(run: re.Match[str]) -> str:
    digits = "".join(_DIGITS.findall(run[0]))
    return f" {digits[-PHONE_DIGITS:]} " if len(digits) >= PHONE_DIGITS else run[0]


@lru_cache(maxsize=1 << 16)
def _of_word(word: str) -> tuple[str, ...]:
    return tuple(map(_term, _pieces(word)))


def _pieces(word: str) -> Iterator[str]:
    if word.isdigit():
        yield word
    elif size := _gram_size(word):
        yield from _grams(word, size)
        yield from _grams(word, size - 1)
    else:
        shortest = 4 if word.isascii() else 3
        joined = _JOINED.match(word)
        # The first letter may belong to the word, so it is indexed with and without.
        for stem in {word, word[1:], word[joined.end() :]} if joined and len(word) > 3 else (word,):
            for length in range(min(shortest, len(stem)), min(LONGEST_PREFIX, len(stem)) + 1):
                yield stem[:length]


def _sought(word: str) -> list[str]:
    if size := _gram_size(word):
        return _grams(word, size)
    return [word if word.isdigit() else _ARTICLE.sub("", word)[:LONGEST_PREFIX]]


def _gram_size(word: str) -> int:
    return 0 if word.isascii() else 2 if _IDEOGRAPH.match(word) else 3 if _UNSPACED.match(word) else 0


def _grams(word: str, size: int) -> list[str]:
    return [word[at : at + size] for at in range(max(1, len(word) - size + 1))]


def _term(piece: str) -> str:
    return f"{crc32(piece.encode(errors='replace')):x}"
