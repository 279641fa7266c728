"""Drawing the ensemble's lines, and calibrating its score, on examples that no member trained on."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from ...core.assessment import URGENT_LEVEL
from ...models.urgency.outputs import Floats, need_odds, odds_from, sigmoid
from ...models.urgency.spec import UrgencySpec
from ...models.urgency.vote import spoken, weighed
from .labels import Example, Targets

Truth = NDArray[np.bool_]

# Rows picked as likely urgent, or written to order, are far from real traffic, and count for less.
_UNTYPICAL = 0.25
# Votes are blurred over this much log odds while a line is sought, so that no one example decides it.
_BLUR = 0.4
_SURE = 1.81  # odds of six to one
_CANDIDATES = np.arange(-6, 8.01, 0.1, dtype=np.float32)


def importance(examples: Sequence[Example]) -> Floats:
    return np.array([1 if example.typical else _UNTYPICAL for example in examples], np.float32)


def _blurred(odds: Floats, line: Floats | float) -> Floats:
    return sigmoid((odds - line) / np.float32(_BLUR))


def best_line(
    odds: Floats, truth: Truth, weights: Floats, beta: float, others: Floats | float = 0, most: float = 8
) -> float:
    """The line of the best F-score, for a vote joined by "or" to `others`; even odds if rows are few."""
    if min(truth.sum(), (~truth).sum()) < 5:
        return 0
    lines = _CANDIDATES[: max(1, int(_CANDIDATES.searchsorted(most, "right")))]
    flagged = 1 - (1 - _blurred(odds, lines[:, None])) * (1 - others)
    scores = flagged @ (weights * truth) / (beta**2 * weights[truth].sum() + flagged @ weights)
    return round(float(lines[scores.argmax()]), 1)


def _vote_lines(odds: Floats, truth: Truth, weights: Floats, beta: float) -> list[float]:
    """An any-positive vote is worse than its best member unless the others speak only when they are sure.

    So each line is set in turn against the rest, until they settle. Only the best member is asked for recall,
    and a member is only ever made to speak on its surest quarter, where it is `_SURE`.
    """
    most = np.maximum(np.quantile(odds[truth], 0.75, axis=0), _SURE)
    alone = [np.corrcoef(sigmoid(column), truth)[0, 1] for column in odds.T]
    lines = np.full(odds.shape[1], np.inf, np.float32)
    for _ in range(3):
        for rank, voter in enumerate(np.argsort(alone)[::-1]):
            others = 1 - np.delete(1 - _blurred(odds, lines), voter, 1).prod(1)
            lines[voter] = best_line(
                odds[:, voter], truth, weights, min(beta, 1) if rank else beta, others, most[voter]
            )
    return [round(line, 1) for line in lines.tolist()]


def _calibration(odds: Floats, truth: Truth, weights: Floats) -> tuple[Floats, float]:
    """Each member's weight in the score, and its bias. No member's alarm may lower the score."""
    heard, says = np.arange(odds.shape[1]), np.zeros(odds.shape[1], np.float32)
    while True:
        fitted = LogisticRegression().fit(odds[:, heard], truth, sample_weight=weights)
        if len(heard) == 1 or fitted.coef_.min() >= 0:
            says[heard] = fitted.coef_[0].clip(0)
            return says, float(fitted.intercept_[0])
        heard = np.delete(heard, fitted.coef_.argmin())


def draw_lines(
    spec: UrgencySpec, outputs: Floats, odds: Floats, targets: Targets, weights: Floats, recall_weight: float
) -> UrgencySpec:
    """`spec`, with the lines and the calibration that these examples call for."""
    urgent, level = targets.urgent, targets.level
    lines = (
        _vote_lines(weighed(spec, outputs, odds), urgent, weights, recall_weight)
        if recall_weight
        else [0.0] * odds.shape[1]
    )
    says, bias = _calibration(spoken(odds), urgent, weights)
    calm, dire = (level == 0) | (level == 1), level >= URGENT_LEVEL
    needs = []
    for column, truth in zip(need_odds(outputs).T, targets.needs.T, strict=True):
        asked = (truth >= 0) & ~targets.levels[:, 0]
        needs.append(best_line(column[asked], truth[asked] == 1, weights[asked], 1))
    return structs.replace(
        spec,
        voters=tuple(
            structs.replace(voter, line=line, weight=float(weight))
            for voter, line, weight in zip(spec.voters, lines, says, strict=True)
        ),
        bias=bias,
        warning=best_line(odds_from(outputs[calm], 1), level[calm] == 1, weights[calm], 1),
        extreme=best_line(odds_from(outputs[dire], 3, URGENT_LEVEL), level[dire] == 3, weights[dire], 1.5),
        needs=tuple(needs),
    )
