"""Phone numbers, in the digits of any script."""

import re
from collections.abc import Iterator

from ..core.text import ascii_digits

LINK = re.compile(r"https?://\S+|\bwww\.\S+", re.IGNORECASE)
# E.164 allows 15 digits. The shortest subscriber numbers in common use have 7.
SHORTEST, LONGEST = 7, 15

# Coordinates, dates, times, spans of years, large amounts, handles and hashtags.
_OTHER = re.compile(
    r"(?<![\d.])(?!0\d)\d{1,3}\.\d{4,}(?![\d.]\d)"
    r"|(?<![\d.-])(?:(?:19|20)\d\d[-./][01]?\d[-./][0-3]?\d|[0-3]?\d[-./][0-3]?\d[-./](?:19|20)?\d\d)(?![-.]?\d)"
    r"|(?<!\d)\d\d?:\d\d(?::\d\d)?"
    r"|(?<![\d-])(?:19|20)\d\d ?- ?(?:19|20)\d\d(?![\d-])"
    r"|(?<![\d+])\d{1,3}(?:[ .,]\d{3})?(?:[ .,]000){1,4}(?![ .-]?\d)"
    r"|[$€£₹] ?[\d.,]+|@\w+|#[^\W\d]\w*"
)
_RUN = re.compile(r"(?<![\dA-Za-z])(?:\+ ?)?\(?\d(?:(?:\) ?-?| ?\(| - |[ .\-\u00a0\u2010-\u2013])?\d)+")
_INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\u2066-\u2069]")
_DIGITS = re.compile(r"\d+")
_GLUED = re.compile(r"(?<=[A-Za-z])(?=\d{9})")


def phones(text: str) -> tuple[str, ...]:
    """In order of appearance, once each."""
    text = LINK.sub(";", ascii_digits(_INVISIBLE.sub("", text)))
    text = _GLUED.sub(" ", _OTHER.sub(";", text))
    return tuple(dict.fromkeys(number for run in _RUN.findall(text) for number in _numbers(run)))


def _numbers(run: str) -> Iterator[str]:
    """A run of digit groups may hold several numbers, or a number beside a house number or a head count."""
    plus = "+" if run.startswith("+") else ""
    groups = _DIGITS.findall(run.replace("(0)", " ") if plus else run)
    whole = [group for group in groups if 10 <= len(group) <= LONGEST]
    if whole and not plus and not (len(groups) == 2 and groups[0].startswith("0") and len(whole) == 1):
        yield from whole
        return
    if len(groups) > 2 and len(groups[-1]) <= (1 if plus else 2) and len(groups[-2]) >= 4:
        groups = groups[:-1] if sum(map(len, groups[:-1])) >= 10 else groups
    total = sum(map(len, groups))
    if total < 2 * len(groups) - 1:  # a list of single digits
        return
    number = ""
    for group in groups:
        if total > LONGEST and (len(number) >= 10 or min(len(number), len(group)) >= 8):
            if len(number) <= LONGEST:
                yield plus + number
            number = plus = ""
        number += group
    if SHORTEST <= len(number) <= LONGEST:
        yield plus + number
