"""X's posts as its APIs write them, v2 and v1.1, live or in a file."""

from collections.abc import Mapping
from typing import Any

from ...core.post import Deletion, Edit, Post, now
from ..languages import language
from ..times import instant

SOURCE = "x"
# What to ask for, so that the payload has all that `from_v2` reads.
FIELDS = {
    "tweet_fields": "attachments,author_id,created_at,edit_history_tweet_ids,geo,lang,note_tweet,referenced_tweets",
    "expansions": "attachments.media_keys,author_id,referenced_tweets.id,referenced_tweets.id.author_id",
    "user_fields": "username",
    "media_fields": "preview_image_url,url",
}

Json = Mapping[str, Any]


def _at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _text(value: Any, *path: str | int) -> str | None:
    found = _at(value, *path)
    return str(found) if type(found) in (str, int) and found != "" else None


def _list(value: Any, *path: str) -> list[Any]:
    found = _at(value, *path)
    return found if isinstance(found, list) else []


class Includes:
    """The authors, originals and media that come beside a page of posts."""

    def __init__(self, includes: Any) -> None:
        self.given = includes
        self.users, self.tweets, self.media = (
            {_text(item, key): item for item in _list(includes, kind)}
            for kind, key in (("users", "id"), ("tweets", "id"), ("media", "media_key"))
        )

    def username(self, tweet: Any) -> str | None:
        # twarc's flattened files have each expansion in place.
        return _text(self.users, _text(tweet, "author_id") or "", "username") or _text(
            tweet, "author", "username"
        )


def from_v2(tweet: Json, includes: Includes) -> Post | Edit | None:
    """None if it has no id or no text."""
    references = _list(tweet, "referenced_tweets")
    repost = next((item for item in references if _at(item, "type") == "retweeted"), None)
    original = repost and includes.tweets.get(_text(repost, "id"), repost)
    body = original if _v2_text(original) else tweet
    keys = [str(key) for key in _list(body, "attachments", "media_keys")]
    media = [includes.media.get(key) for key in keys] + _list(body, "attachments", "media")
    return _message(
        _text(tweet, "id"),
        _v2_text(body) if body is tweet else _as_retweet(tweet, includes.username(body), _v2_text(body)),
        includes.username(tweet),
        tweet,
        _at(body, "geo", "coordinates", "coordinates"),
        [_text(item, "url") or _text(item, "preview_image_url") for item in media],
        _text(repost, "id"),
        _list(tweet, "edit_history_tweet_ids"),
    )


def from_v1(tweet: Json) -> Post | Edit | Deletion | None:
    if deleted := _text(tweet, "delete", "status", "id_str"):
        return Deletion(source=SOURCE, id=deleted)
    original = tweet.get("retweeted_status")
    body = original if _v1_text(original) else tweet
    media = (
        _list(body, "extended_tweet", "extended_entities", "media")
        or _list(body, "extended_entities", "media")
        or _list(body, "entities", "media")
    )
    return _message(
        _text(tweet, "id_str") or _text(tweet, "id"),
        _v1_text(body)
        if body is tweet
        else _as_retweet(tweet, _text(body, "user", "screen_name"), _v1_text(body)),
        _text(tweet, "user", "screen_name"),
        tweet,
        _at(body, "coordinates", "coordinates"),
        [_text(item, "media_url_https") or _text(item, "media_url") for item in media],
        _text(original, "id_str") or _text(original, "id"),
        _list(tweet, "edit_history", "edit_tweet_ids"),
    )


def _v2_text(tweet: Any) -> str | None:
    return _text(tweet, "note_tweet", "text") or _text(tweet, "text")


def _v1_text(tweet: Any) -> str | None:
    return _text(tweet, "extended_tweet", "full_text") or _text(tweet, "full_text") or _text(tweet, "text")


def _as_retweet(tweet: Json, author: str | None, whole: str | None) -> str | None:
    """A retweet's own text is cut at 140 characters."""
    if author:
        return f"RT @{author}: {whole}"
    credit, colon, _ = (_v1_text(tweet) or "").partition(": ")
    return f"{credit}: {whole}" if colon and credit.startswith("RT @") else whole


def _message(
    id: str | None,
    text: str | None,
    author: str | None,
    tweet: Json,
    point: Any,
    media: list[str | None],
    repost_of: str | None,
    history: list[Any],
) -> Post | Edit | None:
    if id is None or text is None:
        return None
    lon, lat = _at(point, 0), _at(point, 1)
    placed = type(lat) in (int, float) and type(lon) in (int, float) and abs(lat) <= 90 and abs(lon) <= 180
    post = Post(
        source=SOURCE,
        id=id,
        # X escapes these three and no others, so a full HTML unescape would spoil "R&copy".
        text=text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"),
        author=author or _text(tweet, "author_id"),
        url=f"https://x.com/{author or 'i'}/status/{id}",
        lang=language(tweet.get("lang")),
        created_at=instant(tweet.get("created_at")),
        lat=float(lat) if placed and (lat or lon) else None,
        lon=float(lon) if placed and (lat or lon) else None,
        media=tuple(dict.fromkeys(filter(None, media))),
        repost_of=repost_of,
    )
    # Oldest first. A post that was fetched late also lists the versions that came after it.
    versions = [str(version) for version in history]
    earlier = versions[: versions.index(id)] if id in versions else []
    return Edit(post=post, edited_at=post.created_at or now(), replaces=tuple(earlier)) if earlier else post
