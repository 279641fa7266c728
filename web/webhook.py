"""Calls the team's webhook when a level-3 incident is left unclaimed."""

import logging
import threading
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

import httpx

from ..core import metrics
from ..core.errors import TocsinError
from ..core.incident import Incident
from ..core.post import now
from ..core.service import Service
from ..core.settings import Settings
from ..core.settings.alerts import AlertSettings
from ..storage import alerts
from ..storage.database import Database
from .watch import repeat

log = logging.getLogger(__name__)

FORMAT = 1
POLL_SECONDS = 5
TIMEOUT_SECONDS = 10
LEASE = timedelta(seconds=60)  # longer than a call, whose connecting, sending and reading may each time out
PER_CALL = 50


class WebhookError(TocsinError):
    """Its message never holds the address, which is often the secret."""


def start(settings: Settings, database: Database, service: Service, console_url: str) -> None:
    """Does nothing unless `alerts.webhook` is set."""
    if settings.alerts.webhook:
        alarm = Alarm(settings.alerts, database, console_url, service.stop)
        service.start("webhook", lambda: repeat(alarm.ring, POLL_SECONDS, service.stop))


class Alarm:
    """Tells of each raising of an incident once, or twice if it dies between the call and its record."""

    def __init__(
        self, settings: AlertSettings, database: Database, console_url: str, stop: threading.Event
    ) -> None:
        self._settings, self._database, self._url, self._stop = settings, database, console_url, stop
        self._trouble = ""
        for outcome in ("sent", "failed"):
            metrics.WEBHOOK_CALLS.labels(outcome)

    def ring(self) -> None:
        """One call for all that are due, so that a surge is no flood of pages. A failed one is due again."""
        waited = timedelta(minutes=self._settings.unclaimed_minutes)
        if not (due := alerts.lease(self._database, waited, PER_CALL, LEASE)):
            return
        try:
            call(self._settings, self._message(due))
        except WebhookError as error:
            if self._trouble != str(error):
                log.error("%s Trying again every %d s.", error, POLL_SECONDS)
            self._trouble = str(error)
        else:
            log.info("Told the webhook of unclaimed incidents: %d.", len(due))
            self._trouble = ""
        metrics.WEBHOOK_CALLS.labels("failed" if self._trouble else "sent").inc()
        self._database.persist(partial(alerts.settle, leased=due, told=not self._trouble), self._stop)

    def _message(self, due: Sequence[Incident]) -> dict[str, Any]:
        items = [self._item(incident) for incident in due]
        minutes = items[0]["waited_seconds"] // 60
        if len(due) == 1:
            text = f"Level-3 incident {due[0].id} has waited {minutes} min for a claim: {items[0]['url']}"
        else:
            queue = f"{self._url}/?level=3&status=open"
            text = f"{len(due)} level-3 incidents have waited up to {minutes} min for a claim: {queue}"
        return {"event": "unclaimed", "text": text, "incidents": items}

    def _item(self, incident: Incident) -> dict[str, Any]:
        # Never in the message's own `text`, where a chat service would act on its mentions and links.
        post = {"text": incident.post.text} if self._settings.include_text else {}
        return {
            "id": incident.id,
            "level": incident.level,
            "needs": incident.needs,
            "lang": incident.post.lang,
            "raised_at": incident.raised_at.isoformat(),
            "waited_seconds": int((now() - incident.raised_at).total_seconds()),
            "url": f"{self._url}/?incident={incident.id}",
        } | post


def call(settings: AlertSettings, message: Mapping[str, Any]) -> None:
    """Raises `WebhookError` unless the answer is a 2xx. A redirect is not followed, and no body is read."""
    if not settings.webhook:
        raise WebhookError("alerts.webhook is not set.")
    url, body = settings.webhook.get_secret_value(), {"format": FORMAT, **message}
    headers = {"Authorization": f"Bearer {settings.token.get_secret_value()}"} if settings.token else {}
    try:
        with httpx.stream("POST", url, json=body, headers=headers, timeout=TIMEOUT_SECONDS) as answer:
            if not answer.is_success:
                raise WebhookError(f"alerts.webhook answers {answer.status_code}.")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise WebhookError(f"Cannot reach alerts.webhook ({type(error).__name__}).") from None
