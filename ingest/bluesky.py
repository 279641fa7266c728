"""Bluesky, through Jetstream, which sends every post on the network and leaves the choosing to us."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from ..core.post import Deletion, Edit, Post
from ..core.settings import Settings
from .languages import language
from .options import Options
from .outlet import IfTaken, Outlet, Position, Taken
from .payload import at, list_at, parse, text_at
from .retrying import keep_trying
from .sockets import MAX_FRAME, connected, frames
from .times import instant
from .watched import Watched

SOURCE = "bluesky"
_POSTS = "app.bsky.feed.post"
_SECOND = 1_000_000
# Jetstream's README asks for a few seconds of overlap, since its servers' clocks differ.
_OVERLAP = 5 * _SECOND
_MOST_POSTS_OF_AN_ACCOUNT = 10_000
_MOST_LINKS, _LONGEST_LINK = 10, 2000


class Bluesky:
    name = SOURCE
    live = True

    def __init__(self, url: str, watched: Watched) -> None:
        self._url, self._watched = url, watched
        self._cursor = self._kept = 0

    def run(self, outlet: Outlet) -> None:
        self._cursor = int(outlet.state.position(SOURCE) or 0)
        while True:
            if not self._watched.languages:
                self._watched.await_keywords(outlet)
            keep_trying(outlet, lambda: self._listen(outlet))

    def _listen(self, outlet: Outlet) -> None:
        """Returns if there is nothing left to watch."""
        query: dict[str, Any] = {"wantedCollections": _POSTS, "maxMessageSizeBytes": MAX_FRAME // 2}
        if self._cursor:
            query["cursor"] = self._cursor - _OVERLAP
        url = f"{self._url}{'&' if '?' in self._url else '?'}{urlencode(query)}"
        with connected("Bluesky", url, {}, "Check sources.bluesky.url.") as socket:
            for frame in frames("Bluesky", socket, outlet, may_be_quiet=False):
                if not (self._watched.refresh(outlet) or self._watched.languages):
                    return
                if frame is not None:
                    self._event(parse(frame), outlet)

    def _event(self, event: Any, outlet: Outlet) -> None:
        did, moment = text_at(event, "did"), at(event, "time_us")
        if not did or type(moment) is not int or not 0 < moment < 2**53:
            outlet.reject("A frame is not a Jetstream event.")
            return
        if at(event, "commit", "collection") == _POSTS:
            self._commit(did, event["commit"], moment, outlet)
        elif at(event, "account", "status") in ("deleted", "takendown"):
            _withdraw_account(did, outlet)
        self._cursor = moment
        if abs(moment - self._kept) >= _SECOND:
            self._kept = moment
            outlet.give(Position(SOURCE, str(moment)))

    def _commit(self, did: str, commit: Any, moment: int, outlet: Outlet) -> None:
        key, operation, record = text_at(commit, "rkey"), at(commit, "operation"), at(commit, "record")
        id = f"at://{did}/{_POSTS}/{key}"
        if operation == "delete":
            outlet.give(IfTaken(SOURCE, id, Deletion(source=SOURCE, id=id)))
            return
        text = at(record, "text")
        if not key or not isinstance(text, str):
            outlet.reject("A post has no key or no text.")
            return
        declared = list(filter(None, map(language, list_at(record, "langs"))))
        watched, tags = self._watched, "".join(f" #{tag}" for tag in list_at(record, "tags"))
        wanted = (not watched.keywords or watched.has_keyword(text + tags)) and watched.in_language(
            text, declared
        )
        if not wanted and operation != "update":
            return
        post = Post(
            source=SOURCE,
            id=id,
            text=_with_links(text, record),
            author=did,
            url=f"https://bsky.app/profile/{did}/post/{key}",
            lang=watched.sole_language(declared),
            created_at=instant(at(record, "createdAt")),
            media=_media(did, at(record, "embed", "media") or at(record, "embed")),
        )
        seen_at = datetime.fromtimestamp(moment / _SECOND, UTC)
        message = Edit(post=post, edited_at=seen_at) if operation == "update" else post
        outlet.give((Taken if wanted else IfTaken)(SOURCE, id, message))


def _with_links(text: str, record: Any) -> str:
    """Apps cut a link short in the text, or leave only its card. It may be the plea's place on a map."""
    features = (feature for facet in list_at(record, "facets") for feature in list_at(facet, "features"))
    card = at(record, "embed", "external") or at(record, "embed", "media", "external")
    links = dict.fromkeys(filter(None, (text_at(item, "uri") for item in (*features, card))))
    cut = [link for link in links if link.partition("://")[2].rstrip("/") not in text]
    return "\n".join([text, *(link[:_LONGEST_LINK] for link in cut[:_MOST_LINKS])])


def _media(did: str, embed: Any) -> tuple[str, ...]:
    blobs = (text_at(image, "image", "ref", "$link") for image in list_at(embed, "images"))
    links = [f"https://cdn.bsky.app/img/feed_fullsize/plain/{did}/{blob}@jpeg" for blob in blobs if blob]
    if video := text_at(embed, "video", "ref", "$link"):
        links.append(f"https://video.bsky.app/watch/{did}/{video}/playlist.m3u8")
    return tuple(links)


def _withdraw_account(did: str, outlet: Outlet) -> None:
    """No deletion comes for each post of an account that is gone."""
    outlet.flush()
    prefix = f"at://{did}/"
    if "".join(outlet.state.taken_after(SOURCE, prefix, 1)).startswith(prefix):
        for id in outlet.state.taken_after(SOURCE, prefix, _MOST_POSTS_OF_AN_ACCOUNT):
            if id.startswith(prefix):
                outlet.give(Deletion(source=SOURCE, id=id))


def open_source(settings: Settings, options: Options) -> Bluesky:
    return Bluesky(settings.sources.bluesky.url, Watched(settings, options))
