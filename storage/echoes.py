"""Tombstones for the retweets that give no id of their original, and come after it is deleted.

They match only the very words. Anything looser could bar another plea on the same template.
"""

import html
import re
from hashlib import blake2b

from ..core.clues import STEM
from ..core.post import Post

CUT = 140  # X shortens a retweet to this, with its closing "…"

_RETWEET = re.compile(r"RT @([^\s:]+): ")


def foreseen(post: Post) -> list[bytes]:
    """The keys of the retweets that this post may yet get, whole or cut off."""
    if post.direct or post.repost_of or _RETWEET.match(post.text):
        return []
    text = html.unescape(post.text)
    if not post.author:
        return [_key(post.source, "", text)] if len(text) >= STEM else []
    name = post.author.removeprefix("@")
    room = CUT - len(f"RT @{name}: ")
    wordings = [text, f"{text[: room - 1]}…"] if len(text) > room else [text]
    return [_key(post.source, name, wording) for wording in wordings]


def echoed(post: Post) -> list[bytes]:
    """The keys that would bar this post, if it is such a retweet."""
    if post.direct or post.repost_of or not (found := _RETWEET.match(post.text)):
        return []
    text = html.unescape(post.text[found.end() :])
    return [_key(post.source, name, text) for name in (found[1], "")]


def _key(source: str, author: str, text: str) -> bytes:
    spelt = "\0".join((source, author.lower(), text.strip()))
    return blake2b(spelt.encode(errors="surrogatepass"), digest_size=16, person=b"retweet").digest()
