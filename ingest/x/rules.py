"""From keywords to X's query language, and keeping the stream's rules in step."""

from collections.abc import Sequence

import regex
import tweepy

from ..payload import at, list_at, text_at
from .api import BadRequest, ask

TAG = "tocsin"
# A rule may have 1,024 characters, but the search that fills a gap takes only 512.
_MAX_QUERY = 512
_BARE = regex.compile(r"[#@]\w+|\p{Extended_Pictographic}\ufe0f?")
_OLD_CODES = {"id": "in", "he": "iw"}
# What X's docs list for `lang:`. It has no Sinhala or Odia, and to ask for the rest alone would lose those.
_KNOWN = (
    "am ar bg bn ca cs da de el en es et eu fa fi fr gu he hi hr hu hy id it ja ka kn ko lt lv ml mr nl no "
    "pl pt ro ru sk sl sr sv ta te th tr uk ur vi"
)


def queries(keywords: Sequence[str], languages: Sequence[str]) -> list[str]:
    """As few as will hold the keywords. Each is quoted, so that none can act as an operator."""
    only = " OR ".join(f"lang:{_OLD_CODES.get(code, code)}" for code in languages)
    only = f" ({only})" if only and set(languages) <= set(_KNOWN.split()) else ""
    groups: list[str] = []
    for keyword in keywords:
        words = " ".join(keyword.replace('"', " ").replace("\\", " ").split())
        term = words if _BARE.fullmatch(words) else f'"{words}"'
        if words and groups and len(f"({groups[-1]} OR {term}){only}".encode("utf-16-le")) <= 2 * _MAX_QUERY:
            groups[-1] += f" OR {term}"
        elif words:
            groups.append(term)
    return [f"({group}){only}" for group in groups]


def keep_in_step(client: tweepy.StreamingClient, wanted: Sequence[str]) -> None:
    """Rules without our tag are someone else's. New ones go in first, so that a refusal leaves the old."""
    rules = list_at(ask(client.get_rules), "data")
    present = {text_at(rule, "value") for rule in rules}
    if missing := [tweepy.StreamRule(value, TAG) for value in wanted if value not in present]:
        for error in list_at(ask(client.add_rules, missing), "errors"):
            if at(error, "title") != "DuplicateRule":
                why = text_at(error, "details", 0) or text_at(error, "detail") or text_at(error, "title")
                raise BadRequest(f"X refuses the rule {at(error, 'value')!r}: {why!r}")
    if stale := [rule["id"] for rule in rules if at(rule, "tag") == TAG and rule["value"] not in wanted]:
        ask(client.delete_rules, stale)
