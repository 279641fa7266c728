"""When the trainer runs, and how it keeps out of the workers' way."""

import logging
import multiprocessing
import os
import signal
import sys
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

from ...core import metrics
from ...core.errors import TocsinError
from ...core.post import now
from ...core.retraining import Run
from ...core.service import Pulse, Service, start_logging
from ...core.settings import Settings
from ...core.settings.retrain import RetrainSettings
from ...models.bundle import PARTS
from ...storage.database import open_database, patiently
from ...storage.models import ModelStore

log = logging.getLogger(__name__)

POLL_SECONDS = 15
_BUSY = 75  # EX_TEMPFAIL


def next_due(settings: RetrainSettings, after: datetime) -> datetime:
    first = datetime.combine(date(2000, 1, 1), settings.at, settings.at.tzinfo or UTC)
    step = timedelta(hours=settings.every_hours)
    return (first + ((after - first) // step + 1) * step).astimezone(UTC)


def run_once(settings: Settings) -> bool:
    """In this process, which it leaves at the lowest priority. False if another trainer is at work."""
    os.nice(19)
    # The libraries read these as they are imported.
    for name in ("OMP", "MKL", "OPENBLAS", "RAYON"):
        os.environ[f"{name}_NUM_THREADS"] = str(settings.retrain.threads)
    with closing(open_database(settings)) as database:
        store = ModelStore(database)
        with store.sole_trainer() as alone:
            if not alone:
                log.info("Another trainer is at work on this database, so this one does nothing.")
                return False
            from .run import retrain

            runs = retrain(settings, store)
    if failed := [run for run in runs if run.verdict == "failed"]:
        raise TocsinError(f"Retraining the {failed[0].model} model failed. {failed[0].reason}")
    return True


def serve(settings: Settings) -> None:
    """Until a signal. A run that was missed while the service was down is made up at once."""
    with Service(settings, "trainer") as service:
        store = ModelStore(service.closing(open_database(settings, service.stop)))
        began, counted, said = now(), now(), None
        # A run may take until the next is due.
        pulse = Pulse(3600 * settings.retrain.every_hours + POLL_SECONDS)
        service.check("schedule", pulse)
        while not service.stop.is_set():
            pulse.beat()
            runs = patiently(lambda: store.runs(2 * len(PARTS)), service.stop)
            counted = _report(runs, counted)
            latest = {run.model: run.ended_at for run in reversed(runs)}
            due = next_due(settings.retrain, min(latest.get(model, began) for model in PARTS))
            metrics.RETRAIN_DUE.set(due.timestamp())
            if (wait := (due - now()).total_seconds()) > 0:
                if due != said:
                    log.info("The next run is at %s.", f"{(said := due):%Y-%m-%d %H:%M}Z")
                service.stop.wait(min(wait, POLL_SECONDS))
            else:
                _run_apart(settings, store, service)


def _run_apart(settings: Settings, store: ModelStore, service: Service) -> None:
    """In a process of its own, whose memory goes back when it ends, and whose death is only a failed run."""
    started = now()
    child = multiprocessing.get_context("spawn").Process(target=_child, args=(settings,))
    child.start()
    while child.is_alive() and not service.stop.wait(0.2):
        pass
    child.kill()
    child.join()
    if child.exitcode == _BUSY:
        service.stop.wait(4 * POLL_SECONDS)
    elif not service.stop.is_set():
        code = child.exitcode or 0
        cause = f"was killed by signal {-code}, perhaps for want of memory" if code < 0 else "broke off"
        reason = f"The run {cause}. The serving model stays."

        def account() -> None:
            ended = {run.model for run in store.runs(len(PARTS)) if run.ended_at >= started}
            for model in PARTS:
                if model not in ended:
                    log.error("%s: %s", model, reason)
                    store.record(
                        Run(model=model, started_at=started, ended_at=now(), verdict="failed", reason=reason)
                    )

        patiently(account, service.stop)


def _child(settings: Settings) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the service gets it too, and ends this
    start_logging()
    try:
        sys.exit(0 if run_once(settings) else _BUSY)
    except TocsinError as error:
        log.error("%s", error)
        sys.exit(1)


def _report(runs: list[Run], counted: datetime) -> datetime:
    """From the database, so that a restart hides nothing and cron's runs show too. Gives the newest's end."""
    for run in reversed(runs):
        metrics.RETRAIN_LAST.labels(run.model, run.verdict).set(run.ended_at.timestamp())
        metrics.RETRAIN_RUNS.labels(run.model, run.verdict).inc(run.ended_at > counted)
    metrics.RETRAIN_ROWS.clear()
    metrics.RETRAIN_SCORE.clear()
    for run in {run.model: run for run in reversed(runs)}.values():
        for kind, count in run.counts.items():
            metrics.RETRAIN_ROWS.labels(run.model, kind).set(count)
        for check in run.checks[:1]:
            metrics.RETRAIN_SCORE.labels(run.model, "serving").set(check.serving)
            metrics.RETRAIN_SCORE.labels(run.model, "candidate").set(check.candidate)
    return max([counted, *(run.ended_at for run in runs)])
