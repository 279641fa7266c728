"""One run of one row of a table. Each is kept on disk, so the experiment goes on where it stopped."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from joblib import Parallel, delayed
from msgspec import Struct
from sklearn.model_selection import StratifiedKFold

from .....models.bundle import Arrays, read_arrays
from .....models.urgency.paper.classifiers import Inputs, majority
from .....models.urgency.paper.spec import Kind
from ....unanimous import JUDGES, Rows, SelfTraining
from ..cache import cached, digest
from ..classifiers import Learner
from .corpus import Layout

log = logging.getLogger(__name__)

FOLDS = 5
# Any change to how a classifier is fitted needs a new number, or old results would be printed as its own.
_VERSION = 1


class Trial(Struct, frozen=True):
    features: str
    classifier: Kind
    data: Literal["original", "augmented", "folds"] | SelfTraining
    """The labels alone; the teacher's set; folds of the labels; or Algorithm 1 by this classifier itself."""
    seed: int = 0


@dataclass(frozen=True)
class Featured:
    inputs: Inputs
    key: str
    """A hash of all that they were made from."""


@dataclass(frozen=True)
class Bench:
    layout: Layout
    features: dict[str, Featured]
    teacher: Trial
    """The run of Algorithm 1 whose pseudo-labels every augmented row trains on (section 3.2.3)."""
    cache: Path

    def path(self, trial: Trial) -> Path:
        taught = self.path(self.teacher).stem if trial.data == "augmented" else None
        key = digest(
            _VERSION,
            trial,
            self.features[trial.features].key,
            self.layout.labels.tobytes(),
            self.layout.pool,
            taught,
        )
        return self.cache / "trials" / f"{key}.safetensors"

    def result(self, trial: Trial) -> Arrays:
        """The votes on each test set, by its language; and after Algorithm 1, its `indices` and `labels`."""
        return read_arrays(self.path(trial))

    def run(self, trials: Iterable[Trial], device: torch.device, jobs: int) -> None:
        """Those that have no result yet, `jobs` at a time."""

        def job(trial: Trial) -> object:
            learner = Learner(trial.classifier, self.features[trial.features].inputs, device)
            return delayed(_keep)(self.path(trial), trial, learner, self.layout, self.path(self.teacher))

        for stage in ([self.teacher], trials):
            new = [trial for trial in dict.fromkeys(stage) if not self.path(trial).exists()]
            for done, _ in enumerate(Parallel(jobs, return_as="generator_unordered")(map(job, new)), 1):
                if done % 20 == 0 or done == len(new):
                    log.info("Fitting classifiers: %d of %d runs", done, len(new))


def _keep(path: Path, trial: Trial, learner: Learner, layout: Layout, teacher: Path) -> None:
    cached(path, lambda: _outcome(trial, learner, layout, teacher))


def _outcome(trial: Trial, learner: Learner, layout: Layout, teacher: Path) -> Arrays:
    labelled, grown = Rows.labelled(layout.labels), {}
    match trial.data:
        case "folds":
            votes = np.zeros_like(layout.labels)
            folds = StratifiedKFold(FOLDS, shuffle=True, random_state=trial.seed)
            for kept, held in folds.split(labelled.indices, labelled.labels):
                classifier = learner.fit(
                    trial.seed, Rows(kept, labelled.labels[kept], labelled.weights[kept])
                )
                votes[held] = classifier.logits(learner.inputs[held]) >= 0
            return {"folds": votes}
        case "original":
            classifiers = [learner.fit(trial.seed, labelled)]
        case "augmented":
            taught = read_arrays(teacher)
            indices, labels = (taught[name][len(labelled) :] for name in ("indices", "labels"))
            rows = labelled.plus(indices, labels, 1.0)
            classifiers = [learner.fit_judge(JUDGES * trial.seed + judge, rows) for judge in range(JUDGES)]
        case plan:
            trained = learner.self_train(labelled, layout.pool, plan, trial.seed)
            classifiers = list(trained.classifiers)
            grown = {
                "indices": trained.rows.indices.astype(np.int32),
                "labels": trained.rows.labels.astype(bool),
            }
    read = [code for code in layout.tests if layout.rows(code)[-1] < len(learner.inputs)]
    return grown | {code: majority(classifiers, learner.inputs[layout.rows(code)]) >= 0 for code in read}
