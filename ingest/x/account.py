"""What the stream and the search share: the queries, the budget, and taking a reply's posts."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from ...core.post import Edit, Post, now
from ...core.settings import Settings
from ..credentials import bearer_token
from ..options import Options
from ..outlet import Outlet, Taken
from ..payload import at, list_at, text_at
from ..retrying import keep_trying
from ..watched import Watched
from .api import Api, ask
from .budget import Budget, CapReached
from .compliance import honour_deletions
from .payloads import FIELDS, SOURCE, Includes, from_v2
from .rules import queries

# Recent search reaches seven days back, and knows a post some seconds after it is written.
REACH = timedelta(days=7, minutes=-30)
INDEXING = timedelta(seconds=30)
_SMALLEST_PAGE, _LARGEST_PAGE = 10, 100
_CHORE_SECONDS = 60


class Account:
    budget: Budget

    def __init__(self, settings: Settings, options: Options) -> None:
        self.settings = settings.sources.x
        token = bearer_token(self.settings.bearer_token, "TOCSIN_SOURCES__X__BEARER_TOKEN")
        self.api, self.watched = Api(self.settings.url, token), Watched(settings, options)

    def start(self, outlet: Outlet) -> None:
        self.budget = Budget(self.settings.daily_cap, outlet)
        every = timedelta(hours=self.settings.compliance_hours)
        outlet.repeat(_CHORE_SECONDS, partial(honour_deletions, self.api.client(), outlet, every))

    def queries(self, outlet: Outlet) -> list[str]:
        return [*queries(self.watched.refresh(outlet), self.watched.languages), *self.settings.rules]

    def await_work(self, outlet: Outlet) -> None:
        if not self.settings.rules:
            self.watched.await_keywords(outlet)
        self.budget.await_room()

    def take(self, tweets: list[Any], includes: Any, outlet: Outlet) -> list[Post]:
        beside, posts = Includes(includes), []
        self.budget.spend(len(tweets))
        for tweet in tweets:
            if message := from_v2(tweet, beside):
                posts.append(message.post if isinstance(message, Edit) else message)
                outlet.give(Taken(SOURCE, posts[-1].id, message))
            else:
                outlet.reject("A post has no id or no text.")
        return posts

    def search(
        self, queries: Sequence[str], start: datetime, end: datetime, outlet: Outlet, spare: int | None = None
    ) -> None:
        """Take all that was posted in that time, newest first, a page of each query in turn.

        Beside a stream, it leaves `spare` posts of the budget and the source's status alone.
        """
        client, start = self.api.client(), max(start, now() - REACH)
        pages: dict[str, str | None] = dict.fromkeys(queries if start + timedelta(seconds=1) <= end else ())
        with client.session:
            while pages:
                query = next(iter(pages))
                if (left := self.budget.left() - (spare or 0)) <= 0:
                    raise CapReached
                size = min(max(left, _SMALLEST_PAGE), _LARGEST_PAGE)
                request = partial(ask, client.search_recent_tweets, query, start_time=start, end_time=end)
                request = partial(request, max_results=size, next_token=pages.pop(query), **FIELDS)
                page = keep_trying(outlet, request, quietly=spare is not None)
                if spare is None:
                    outlet.heard()
                self.take(list_at(page, "data"), at(page, "includes"), outlet)
                self.budget.settle()
                if token := text_at(page, "meta", "next_token"):
                    pages[query] = token
