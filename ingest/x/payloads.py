"""X's posts as its APIs write them, v2 and v1.1, live or in a file."""

from collections.abc import Mapping
from typing import Any

from ...core.post import Deletion, Edit, Post, now
from ..languages import language
from ..payload import at, list_at, text_at
from ..times import instant

SOURCE = "x"
# What to ask for, so that the payload has all that `from_v2` reads.
FIELDS = {
    "tweet_fields": "attachments,author_id,created_at,geo,lang,note_tweet,referenced_tweets",
    "expansions": "attachments.media_keys,author_id,referenced_tweets.id,referenced_tweets.id.author_id",
    "user_fields": "username",
    "media_fields": "preview_image_url,url",
}

Json = Mapping[str, Any]


class Includes:
    """The authors, originals and media that come beside a page of posts."""

    def __init__(self, includes: Any) -> None:
        self.given = includes
        self.users, self.tweets, self.media = (
            {text_at(item, key): item for item in list_at(includes, kind)}
            for kind, key in (("users", "id"), ("tweets", "id"), ("media", "media_key"))
        )

    def username(self, tweet: Any) -> str | None:
        # twarc's flattened files have each expansion in place.
        return text_at(self.users, text_at(tweet, "author_id") or "", "username") or text_at(
            tweet, "author", "username"
        )


def from_v2(tweet: Any, includes: Includes) -> Post | Edit | None:
    """None if it has no id or no text."""
    references = list_at(tweet, "referenced_tweets")
    repost = next((item for item in references if at(item, "type") == "retweeted"), None)
    original = repost and includes.tweets.get(text_at(repost, "id"), repost)
    body = original if _v2_text(original) else tweet
    keys = [str(key) for key in list_at(body, "attachments", "media_keys")]
    media = [includes.media.get(key) for key in keys] + list_at(body, "attachments", "media")
    return _message(
        text_at(tweet, "id"),
        _v2_text(body) if body is tweet else _as_retweet(tweet, includes.username(body), _v2_text(body)),
        includes.username(tweet),
        tweet,
        at(body, "geo", "coordinates", "coordinates"),
        [text_at(item, "url") or text_at(item, "preview_image_url") for item in media],
        text_at(repost, "id"),
        list_at(tweet, "edit_history_tweet_ids"),
    )


def from_v1(tweet: Json) -> Post | Edit | Deletion | None:
    if deleted := text_at(tweet, "delete", "status", "id_str"):
        return Deletion(source=SOURCE, id=deleted)
    original = tweet.get("retweeted_status")
    body = original if _v1_text(original) else tweet
    media = (
        list_at(body, "extended_tweet", "extended_entities", "media")
        or list_at(body, "extended_entities", "media")
        or list_at(body, "entities", "media")
    )
    return _message(
        text_at(tweet, "id_str") or text_at(tweet, "id"),
        _v1_text(body)
        if body is tweet
        else _as_retweet(tweet, text_at(body, "user", "screen_name"), _v1_text(body)),
        text_at(tweet, "user", "screen_name"),
        tweet,
        at(body, "coordinates", "coordinates"),
        [text_at(item, "media_url_https") or text_at(item, "media_url") for item in media],
        text_at(original, "id_str") or text_at(original, "id"),
        list_at(tweet, "edit_history", "edit_tweet_ids"),
    )


def _v2_text(tweet: Any) -> str | None:
    return text_at(tweet, "note_tweet", "text") or text_at(tweet, "text")


def _v1_text(tweet: Any) -> str | None:
    return (
        text_at(tweet, "extended_tweet", "full_text") or text_at(tweet, "full_text") or text_at(tweet, "text")
    )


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
    lon, lat = at(point, 0), at(point, 1)
    placed = type(lat) in (int, float) and type(lon) in (int, float) and abs(lat) <= 90 and abs(lon) <= 180
    post = Post(
        source=SOURCE,
        id=id,
        # X escapes these three and no others, so a full HTML unescape would spoil "R&copy".
        text=text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"),
        author=author or text_at(tweet, "author_id"),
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
