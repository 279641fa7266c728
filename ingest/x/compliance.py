"""Learning of deletions from X's batch compliance jobs. Its compliance streams are for Enterprise only."""

import threading
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import requests
import tweepy

from ...core.post import Deletion, Edit, Post, now
from ..outlet import Outlet
from ..payload import at, list_at, parse, text_at
from ..retrying import Interrupted, keep_trying
from .api import ask
from .payloads import FIELDS, SOURCE, Includes, from_v2

_CHECKED_AT = "x compliance"
_GONE = ("deleted", "bounced", "protected", "suspended", "deactivated")
_IDS_A_JOB = 500_000
_IDS_A_LOOKUP = 100
_POLL_SECONDS = 30
_POLLS = 240
_TRANSFER_SECONDS = 120

_one_job = threading.Lock()


def honour_deletions(client: tweepy.Client, outlet: Outlet, every: timedelta) -> None:
    """Withdraw the posts that X no longer shows, if a check is due."""
    with _one_job:
        checked, began = outlet.state.position(_CHECKED_AT), now()
        if checked and began - datetime.fromisoformat(checked) < every:
            return
        ids = outlet.state.taken_after(SOURCE, "", _IDS_A_JOB)
        if not ids:
            return
        while ids:
            events = keep_trying(outlet, lambda ids=ids: list(_job(client, ids, outlet)), quietly=True)  # type: ignore[misc]
            gone = [id for id, reason in events if reason in _GONE]
            for id in gone:
                outlet.give(Deletion(source=SOURCE, id=id))
            _scrub_places(client, [id for id, reason in events if reason == "scrub_geo"], outlet)
            outlet.flush()
            outlet.state.forget_taken(SOURCE, gone)
            ids = outlet.state.taken_after(SOURCE, ids[-1], _IDS_A_JOB) if len(ids) == _IDS_A_JOB else []
        outlet.state.keep_position(_CHECKED_AT, began.isoformat())


def _job(client: tweepy.Client, ids: list[str], outlet: Outlet) -> Iterator[tuple[str, Any]]:
    """Each post that has changed, with the reason."""
    job = at(ask(client.create_compliance_job, "tweets"), "data")
    _transfer("PUT", at(job, "upload_url"), data="\n".join(ids), headers={"Content-Type": "text/plain"})
    for _ in range(_POLLS):
        outlet.pause(_POLL_SECONDS)
        reply = keep_trying(outlet, lambda: ask(client.get_compliance_job, at(job, "id")), quietly=True)
        if (status := at(reply, "data", "status")) not in ("created", "in_progress"):
            break
    if status != "complete":
        raise Interrupted("http", "X did not finish the check for deleted posts.")
    url = at(reply, "data", "download_url") or at(job, "download_url")
    for event in map(parse, _transfer("GET", url).splitlines()):
        if id := text_at(event, "id"):
            yield id, at(event, "reason")


def _transfer(method: str, url: Any, **options: Any) -> bytes:
    """Not through tweepy's session: the files are on another company's host, which must not see the token."""
    response = ask(requests.request, method, url, timeout=_TRANSFER_SECONDS, **options)
    if not response.ok:
        raise Interrupted("http", f"The check for deleted posts failed with HTTP {response.status_code}.")
    return bytes(response.content)


def _scrub_places(client: tweepy.Client, ids: list[str], outlet: Outlet) -> None:
    """The author has removed the post's place, and not the post."""
    for start in range(0, len(ids), _IDS_A_LOOKUP):
        page = ask(client.get_tweets, ids[start : start + _IDS_A_LOOKUP], **FIELDS)
        for tweet in list_at(page, "data"):
            message = from_v2(tweet, Includes(at(page, "includes")))
            latest = list_at(tweet, "edit_history_tweet_ids")[-1:] in ([], [at(tweet, "id")])
            if message and latest:
                outlet.give(
                    Edit(post=message if isinstance(message, Post) else message.post, edited_at=now())
                )
