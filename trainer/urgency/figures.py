"""How good a model's assessments are, against labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.assessment import NEEDS, Assessment
from ...models.encoder.tokens import Ints
from ..intervals import Estimate, Statistic, estimate
from .labels import Targets

Column = NDArray[Any]


def _share(of: Column, among: Column) -> Statistic:
    return lambda rows: float(of[rows][among[rows]].mean()) if among[rows].any() else np.nan


def _mean_f1(truth: Column, said: Column) -> float:
    """Over the columns in which anything is true. scikit-learn's is too slow to bootstrap."""
    used = truth.any(0)
    return (
        float((2 * (truth & said).sum(0)[used] / (truth.sum(0) + said.sum(0))[used]).mean())
        if used.any()
        else np.nan
    )


def _macro_f1(truth: Column, said: Column, classes: int) -> Statistic:
    """Over the rows whose `truth` is known: 0 or more."""
    hot, said_hot = (
        np.eye(classes + 1, dtype=bool)[np.where(truth < 0, classes, x), :classes] for x in (truth, said)
    )
    return lambda rows: _mean_f1(hot[rows], said_hot[rows])


def average_precision(truth: Column, scores: Column) -> Statistic:
    """As scikit-learn's, but sorted once for all the bootstrap's rounds."""
    ranks = np.unique(-scores, return_inverse=True)[1]

    def statistic(rows: Ints) -> float:
        found, flagged = np.bincount(ranks[rows], truth[rows]), np.bincount(ranks[rows]).cumsum()
        return float(found @ (found.cumsum() / flagged.clip(1)) / found.sum()) if found.any() else np.nan

    return statistic


def _calibration_error(truth: Column, scores: Column) -> Statistic:
    """The expected gap between the score and the share that is urgent, over ten equal bands of the score."""
    bands, gaps = np.minimum((scores * 10).astype(int), 9), scores - truth
    return lambda rows: float(np.abs(np.bincount(bands[rows], gaps[rows])).sum() / len(rows))


def flagged_share(assessments: Sequence[Assessment]) -> dict[str, Estimate]:
    levels = np.array([assessment.level for assessment in assessments])
    every = np.ones(len(levels), bool)
    return {"flagged": estimate(_share(levels >= 2, every), len(levels))}


def figures(assessments: Sequence[Assessment], targets: Targets) -> dict[str, Estimate]:
    truth, level = targets.urgent, targets.level
    said = np.array([assessment.level for assessment in assessments])
    flagged, scores = said >= 2, np.array([assessment.urgency for assessment in assessments])
    needs = np.array([[need in assessment.needs for need in NEEDS] for assessment in assessments])
    needs &= targets.needs >= 0

    def needs_f1(rows: Ints) -> float:
        return _mean_f1(targets.needs[rows] == 1, needs[rows])

    statistics = {
        "macro-F1": _macro_f1(truth.astype(int), flagged.astype(int), 2),
        "recall": _share(flagged, truth),
        "precision": _share(truth, flagged),
        "average precision": average_precision(truth, scores),
        "level 3 flagged": _share(flagged, level == 3),
        "level 3 named": _share(said == 3, level == 3),
        "level 1 F1": lambda rows: _mean_f1(level[rows, None] == 1, ((said == 1) & (level >= 0))[rows, None]),
        "four-level macro-F1": _macro_f1(level, said, 4),
        "mean need F1": needs_f1,
        "calibration error": _calibration_error(truth, scores),
    }
    for name in assessments[0].votes:
        votes = np.array([assessment.votes[name] for assessment in assessments])
        statistics[f"{name} alone: macro-F1"] = _macro_f1(truth.astype(int), votes.astype(int), 2)
        statistics[f"{name} alone: recall"] = _share(votes, truth)
    return {name: estimate(statistic, len(truth)) for name, statistic in statistics.items()} | flagged_share(
        assessments
    )
