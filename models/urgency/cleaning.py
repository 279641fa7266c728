"""The light cleaning that a contextual encoder gets. A retweet comes out the same as its original."""

import html
import re
import unicodedata

# A bundle's encoder part records this. Any change to what `clean` returns needs a new number.
VERSION = 1

_PHONE = " 000 "
_LINK = re.compile(r"http(?:s?://[!-~]*|s?:?/?…)|www\.[!-~]+|pic\.twitter\.com/[!-~]+")
_HANDLE = re.compile(r"@[A-Za-z0-9_]+(?:[.@-][A-Za-z0-9_]+)*:?")
_HASHTAG = re.compile(r"#([^\s#]*)")
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z])")
_NUMBER = re.compile(r"[+(\d](?:[ ().-]{0,2}\d){7,}")
_MARK_RUN = re.compile(r"([!?.*_=~-])[!?.*_=~-]+")
_SHOUT = re.compile(r"[A-ZÀ-ÞĀ-ſΑ-ΩЀ-ЯҐ](?:[A-ZÀ-ÞĞİŞΑ-ΩЀ-ЯҐ']{1,})(?![a-z])")
# WordPiece gives up on a whole word if one character is unknown to it, or if it is over 100 long, as a
# sentence of Thai can be. So pictures and lone surrogates go, and long runs are broken.
_PICTURE = re.compile("[\u20e3\u2190-\u2bff\ud800-\uf8ff\ufe00-\ufe0f\ufffc-\uffff\U0001f000-\U0010ffff]+")
_ARABIC_MARK = re.compile("[\u0640\u064b-\u0652\u0670]+")
_RUN = 80
_RETWEET = frozenset(("RT", "MT", "rt"))


def _split_hashtag(match: re.Match[str]) -> str:
    return " " + _WORD_BREAK.sub(" ", match[1])


def _lower(match: re.Match[str]) -> str:
    return match[0].replace("İ", "i").lower()


def clean(text: str) -> str:
    """Drop links, handles and emoji; split hashtags; mask phone numbers; and lower words in capitals."""
    if "&" in text:
        text = html.unescape(text)
    if "http" in text or "www." in text or "pic." in text:
        text = _LINK.sub(" ", text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.replace("🆘", " SOS "))
        text = _ARABIC_MARK.sub("", _PICTURE.sub(" ", text))
    if "@" in text:
        text = _HANDLE.sub(" ", text)
    if "#" in text:
        text = _HASHTAG.sub(_split_hashtag, text)
    words = _SHOUT.sub(_lower, _MARK_RUN.sub(r"\1", _NUMBER.sub(_PHONE, text))).split()
    if len(text) > _RUN and max(map(len, words), default=0) > _RUN:
        words = [word[at : at + _RUN] for word in words for at in range(0, len(word), _RUN)]
    first = 0
    while first < len(words) and words[first] in _RETWEET:
        first += 1
    return " ".join(words[first:])
