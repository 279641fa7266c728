"""Folding: one spelling for what people type in many, in any script. For matching, never for showing."""

import re
import unicodedata

import regex

# Scripts that are written with no spaces between words, as the inside of a character class.
IDEOGRAPHS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー"
UNSPACED_LETTERS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"

# Accents, Hebrew points, Arabic vowels and tatweel, variation selectors, keycaps and invisible characters.
# The vowel signs of Indic scripts and Thai are letters in all but name, and stay.
_DROPPED = regex.compile(
    r"[[\u0300-\u036f\u0640\u20d0-\u20ff\ufe00-\ufe0f\p{Cf}\p{Cs}]||[\p{Mn}&&[\u0591-\u06ff\u08d3-\u08ff]]]+",
    regex.V1,
)
_FORMS = {"i": "ı", "d": "đ", "l": "ł", "o": "ø", "ا": "ٱ", "ي": "ىیېے", "ه": "ةەہۃھ", "ك": "ک"}
_LETTERS = {form: letter for letter, forms in _FORMS.items() for form in forms}
_VARIANT = regex.compile(rf"[{''.join(_LETTERS)}[\p{{Nd}}--[0-9]]]", regex.V1)
_FOREIGN_DIGIT = regex.compile(r"[\p{Nd}--[0-9]]", regex.V1)
# Normalising sorts each run of marks in quadratic time. Unicode's stream-safe form allows 30 in a run.
_PILED_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")
_WORD = regex.compile(
    rf"[[{IDEOGRAPHS}{UNSPACED_LETTERS}]&&[\p{{L}}\p{{M}}]]+"
    rf"|[[\p{{L}}\p{{M}}\p{{N}}]--[{IDEOGRAPHS}{UNSPACED_LETTERS}]]+",
    regex.V1,
)
_ASCII_WORD = re.compile(r"[a-z0-9]+")


def _plain(match: regex.Match[str]) -> str:
    return _LETTERS.get(match[0]) or str(unicodedata.digit(match[0], 0))


def ascii_digits(text: str) -> str:
    return text if text.isascii() else str(_FOREIGN_DIGIT.sub(_plain, text))


def fold(text: str) -> str:
    """Lower case with no accents, one form of each Arabic letter, Turkish ı as i, and digits in ASCII."""
    if text.isascii():
        return text.lower()
    apart = unicodedata.normalize("NFKD", _PILED_MARKS.sub(r"\1", text)).casefold()
    bare = _PILED_MARKS.sub(r"\1", _DROPPED.sub("", apart))
    return unicodedata.normalize("NFC", _VARIANT.sub(_plain, bare))


def split(folded: str) -> list[str]:
    """The words of a folded text. A run of Chinese or Thai counts as one."""
    found: list[str] = (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)
    return found


def words(text: str) -> list[str]:
    return split(fold(text))
