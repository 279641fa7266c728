"""One run: for each model, a candidate, the gate, and a verdict."""

import logging
import shutil
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from ...core.errors import TocsinError
from ...core.incident import STANDARD, Label
from ...core.post import now
from ...core.retraining import Promotion, Run, Verdict
from ...core.service import describe
from ...core.settings import Settings
from ...models.promoted import Shelf, digest, pack
from ...storage.models import ModelStore
from .evidence import ASIDE_ONE_IN, Corrections, read_corrections
from .gate import reason

if TYPE_CHECKING:
    from .trial import Trial

log = logging.getLogger(__name__)

ANSWERS: dict[str, Callable[[Label], object]] = {
    "urgency": lambda label: label.level,
    "dialect": lambda label: None if label.dialect == STANDARD else label.dialect,
}


def retrain(settings: Settings, store: ModelStore) -> list[Run]:
    """The caller is the sole trainer. Nothing that a worker reads changes until a promotion commits."""
    scratch = settings.folder("retraining")
    runs = []
    try:
        for model in ANSWERS:
            shutil.rmtree(scratch)  # with whatever a killed run left
            scratch.mkdir(mode=0o700)
            started = now()
            try:
                run = _retrain(model, settings, store, scratch)
            except Exception as error:
                cause = str(error) if isinstance(error, TocsinError) else f"A fault: {describe(error)}."
                run = Run(model=model, started_at=started, ended_at=now(), verdict="failed", reason=cause)
            if run.verdict != "promoted":
                store.record(run)
            log.info("%s: %s. %s", model, run.verdict, run.reason)
            runs.append(run)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    if any(run.verdict == "promoted" for run in runs):
        Shelf(settings).follow(store)
    return runs


def _retrain(model: str, settings: Settings, store: ModelStore, scratch: Path) -> Run:
    started, shelf, promotions = now(), Shelf(settings), store.promotions()
    serving = shelf.follow(store)
    corrections = read_corrections(store).about(ANSWERS[model])
    counts = {"corrections": len(corrections.taught), "kept_aside": len(corrections.aside)}
    record = partial(Run, model=model, started_at=started, serving=serving.version, counts=counts)
    if excuse := _excuse(model, settings, shelf, corrections, promotions):
        return record(ended_at=now(), verdict="skipped", reason=f"{excuse} The serving model stays.")

    from .trial import Trial  # imports torch, which a run with too few labels does without

    trial = Trial(settings, store.database, model, serving, shelf.bases[model], corrections, scratch, counts)
    contender = import_module(f".{model}", __package__)
    contender.build(trial)
    checks = tuple(contender.judge(trial))
    verdict: Verdict = "promoted" if all(check.passed for check in checks) else "rejected"
    run = record(
        ended_at=now(),
        verdict=verdict,
        reason=reason(checks),
        checks=checks,
        candidate=trial.candidate.version,
    )
    if verdict == "promoted" and not _publish(run, trial, store, promotions):
        changed = "The serving model was changed during the run, so the candidate was dropped."
        return structs.replace(run, verdict="rejected", reason=changed)
    return run


def _excuse(
    model: str, settings: Settings, shelf: Shelf, corrections: Corrections, promotions: list[Promotion]
) -> str | None:
    least, aside = settings.retrain.least_labels, len(corrections.aside)
    if shelf.pinned:
        return "model.bundle pins the model; set retrain.own_bundle to retrain that bundle."
    if model == "dialect" and not settings.model.dialect:
        return "model.dialect is off."
    if aside < least or not corrections.taught:
        return (
            f"Too few labels to judge by: {aside} corrections are kept aside and {least} are needed, "
            f"which takes about {least * ASIDE_ONE_IN} in all."
        )
    # From the same corrections the same candidate would come back, the night after someone took it down.
    undone = max(
        (each.undone_at for each in promotions if each.model == model and each.undone_at), default=None
    )
    if undone and (new := sum(c.at > undone for c in (*corrections.taught, *corrections.aside))) < least:
        return f"A promotion was rolled back. {new} corrections have been made since, and {least} are needed."
    return None


def _publish(run: Run, trial: "Trial", store: ModelStore, judged: list[Promotion]) -> bool:
    return store.promote(run, digest(trial.base), digest(trial.part), pack(trial.part, trial.base), judged)
