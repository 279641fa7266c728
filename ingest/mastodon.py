"""Mastodon: one WebSocket for all the timelines, and the REST API for what was missed."""

import json
from html.parser import HTMLParser
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import httpx
import regex

from ..core.errors import SettingsError, SourceError
from ..core.post import Deletion, Edit, Post
from ..core.settings import Settings
from . import sockets
from .credentials import bearer_token
from .languages import language
from .options import Options
from .outlet import IfTaken, Outlet, Position, Taken
from .payload import at, list_at, parse, text_at
from .retrying import Interrupted, keep_trying, refused
from .times import instant
from .watched import Watched

SOURCE = "mastodon"
_PAGE = 40
_NOT_IN_A_TAG = regex.compile(r"[^\w·\u200c]|\u200d")
_ADVICE = "Check sources.mastodon.url, and that sources.mastodon.token is a user's, with read:statuses."


class Timeline(NamedTuple):
    stream: str
    tag: str = ""


class Mastodon:
    name = SOURCE
    live = True

    def __init__(self, url: str, token: str, timeline: str, watched: Watched) -> None:
        self._url, self._watched = url.rstrip("/"), watched
        self._headers = {"Authorization": f"Bearer {token}"}
        self._public = {"public": [Timeline("public")], "local": [Timeline("public:local")]}.get(timeline, [])
        # An id means something on one server only.
        self._server = urlsplit(url).netloc.rpartition("@")[2].lower()
        self._ledger = f"{SOURCE} {self._server}"

    def run(self, outlet: Outlet) -> None:
        with httpx.Client(base_url=self._url, headers=self._headers, timeout=sockets.STALL_SECONDS) as api:
            while True:
                if not self._public:
                    self._watched.await_keywords(outlet)
                keep_trying(outlet, lambda: self._listen(api, outlet))

    def _timelines(self, outlet: Outlet) -> list[Timeline]:
        tags = (_NOT_IN_A_TAG.sub("", keyword).lower() for keyword in self._watched.refresh(outlet))
        return self._public + [Timeline("hashtag", tag) for tag in dict.fromkeys(tags) if tag]

    def _listen(self, api: httpx.Client, outlet: Outlet) -> None:
        """Returns when the keywords change."""
        timelines, keywords = self._timelines(outlet), self._watched.keywords
        with sockets.connected("Mastodon", self._streaming_url(api), self._headers, _ADVICE) as socket:
            for stream, tag in timelines:
                socket.send(
                    json.dumps({"type": "subscribe", "stream": stream} | ({"tag": tag} if tag else {}))
                )
            # After subscribing, so that nothing falls between the two.
            outlet.flush()
            for timeline in timelines:
                self._catch_up(api, timeline, outlet)
            for frame in sockets.frames("Mastodon", socket, outlet, may_be_quiet=True):
                if frame is not None:
                    self._event(parse(frame), outlet)
                if self._watched.refresh(outlet) != keywords:
                    for timeline in set(timelines) - set(self._timelines(outlet)):
                        outlet.give(Position(self._key(timeline), None))
                    return

    def _streaming_url(self, api: httpx.Client) -> str:
        """Large servers stream from another host. The token never goes there in the clear."""
        named = text_at(_get(api, "/api/v2/instance"), "configuration", "urls", "streaming") or self._url
        secure = self._url.startswith("https") or named.startswith(("wss", "https"))
        return f"{'wss' if secure else 'ws'}://{named.partition('://')[2].rstrip('/')}/api/v1/streaming"

    def _key(self, timeline: Timeline) -> str:
        return f"{self._ledger} {timeline.stream} {timeline.tag}"

    def _catch_up(self, api: httpx.Client, timeline: Timeline, outlet: Outlet) -> None:
        path = f"/api/v1/timelines/tag/{quote(timeline.tag)}" if timeline.tag else "/api/v1/timelines/public"
        query = {"limit": str(_PAGE)} | ({"local": "true"} if timeline.stream == "public:local" else {})
        key = self._key(timeline)
        last = outlet.state.position(key)
        while True:
            statuses = list_at(_get(api, path, query | ({"min_id": last} if last else {})))
            outlet.heard()
            newest = text_at(statuses, 0, "id")
            # A timeline that is new to us starts from now: its old pleas would be shown as fresh.
            for status in reversed(statuses if last else []):
                self._status(status, timeline, outlet)
            outlet.give(Position(key, newest or last or "0"))
            if not last or newest in (None, last):
                return
            last = newest

    def _event(self, event: Any, outlet: Outlet) -> None:
        kind, payload = at(event, "event"), text_at(event, "payload") or ""
        timeline = Timeline(text_at(event, "stream", 0) or "", (text_at(event, "stream", 1) or "").lower())
        if at(event, "error"):
            if at(event, "status") in (401, 403):
                raise SourceError(f"Mastodon does not let this token read that timeline. {_ADVICE}")
            raise Interrupted("http", "Mastodon refuses a subscription.")
        if kind == "delete":
            outlet.give(
                IfTaken(self._ledger, payload, Deletion(source=SOURCE, scope=self._server, id=payload))
            )
        elif kind in ("update", "status.update"):
            if (id := self._status(parse(payload), timeline, outlet)) and kind == "update":
                outlet.give(Position(self._key(timeline), id))
        elif not kind:
            outlet.reject("A frame is not a Mastodon event.")

    def _status(self, status: Any, timeline: Timeline, outlet: Outlet) -> str | None:
        id, body = text_at(status, "id"), at(status, "reblog") or status
        if not id or not isinstance(at(body, "content"), str):
            outlet.reject("A status has no id or no content.")
            return None
        text = "\n\n".join(filter(None, (text_at(body, "spoiler_text"), plain_text(body["content"]))))
        declared, watched = list(filter(None, [language(at(body, "language"))])), self._watched
        media = (
            text_at(item, "url") or text_at(item, "remote_url") for item in list_at(body, "media_attachments")
        )
        post = Post(
            source=SOURCE,
            scope=self._server,
            id=id,
            text=text,
            author=text_at(status, "account", "acct"),
            url=text_at(body, "url") or text_at(body, "uri"),
            lang=watched.sole_language(declared),
            created_at=instant(at(status, "created_at")),
            media=tuple(filter(None, media)),
            repost_of=text_at(status, "reblog", "id"),
        )
        edited_at = instant(at(status, "edited_at"))
        if (timeline.tag or not watched.keywords or watched.has_keyword(text)) and watched.in_language(
            text, declared
        ):
            outlet.give(Taken(self._ledger, id, Edit(post=post, edited_at=edited_at) if edited_at else post))
        elif edited_at:
            outlet.give(IfTaken(self._ledger, id, Edit(post=post, edited_at=edited_at)))
        return id


def _get(api: httpx.Client, path: str, query: dict[str, str] | None = None) -> Any:
    """None for what is not there, such as a tag that nobody has used yet."""
    try:
        response = api.get(path, params=query)
    except httpx.HTTPError as error:
        raise Interrupted("network", f"Mastodon cannot be reached ({type(error).__name__}).") from None
    if response.status_code == 404:
        return None
    if response.status_code in (401, 402, 403, 422) or response.is_redirect:
        raise SourceError(f"Mastodon turns us away with HTTP {response.status_code}. {_ADVICE}")
    if response.is_error:
        raise refused("Mastodon", response.status_code, response.headers)
    if (answer := parse(response.content)) is None:
        raise Interrupted("http", "Mastodon answers with something other than JSON.")
    return answer


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.parts.append({"br": "\n", "li": "\n", "p": "\n\n", "blockquote": "\n\n"}.get(tag, ""))

    def handle_data(self, data: str) -> None:
        self.parts.append(data)


def plain_text(html: str) -> str:
    parser = _Text()
    parser.feed(html.replace("<![", "&lt;!["))  # the parser raises on a marked section that it does not know
    parser.close()
    return "".join(parser.parts).strip()


def open_source(settings: Settings, options: Options) -> Mastodon:
    mastodon = settings.sources.mastodon
    if not mastodon.url:
        raise SettingsError("Mastodon needs a server. Set TOCSIN_SOURCES__MASTODON__URL.")
    token = bearer_token(mastodon.token, "TOCSIN_SOURCES__MASTODON__TOKEN")
    return Mastodon(mastodon.url, token, mastodon.timeline, Watched(settings, options))
