"""The gate: a candidate against the serving model, on the same labelled rows, by a paired bootstrap."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.retraining import Check
from ..intervals import Statistic, estimate

CONFIDENCE = 0.9
"""With which a candidate must be above each floor."""
LEAST_GAIN = 0.001
"""A smaller one is not worth a switch."""
# A language with fewer rows than this cannot show a loss of a few points, so those are judged together.
_LEAST_ROWS = 30


def compare(name: str, serving: Statistic, candidate: Statistic, rows: int, floor: float) -> Check:
    gain = estimate(lambda drawn: candidate(drawn) - serving(drawn), rows, level=2 * CONFIDENCE - 1)
    before, after = (round(figure(np.arange(rows)), 4) for figure in (serving, candidate))
    return Check(
        name=name,
        rows=rows,
        serving=before,
        candidate=after,
        low=round(gain.low, 4),
        floor=round(floor, 4),
        passed=gain.low > floor,
    )


def mean(marks: NDArray[Any]) -> Statistic:
    """Of a model's mark for each row."""
    return lambda drawn: float(marks[drawn].mean())


def holds(name: str, figures: Iterable[Statistic], rows: int, margin: float) -> Check:
    """Whether the candidate stays within `margin`. `figures` are the base's, the serving model's and its own.

    What the serving model has lost against the base counts towards the margin, so losses cannot add up.
    """
    base, serving, candidate = figures
    lost = max(0, base(np.arange(rows)) - serving(np.arange(rows)))
    return compare(name, serving, candidate, rows, lost - margin)


def recalls(groups: Sequence[str], found: Sequence[NDArray[np.bool_]], margin: float) -> Iterator[Check]:
    """For each group, such as a language. `found` says which rows each of the three models finds."""
    names, numbers, counts = np.unique(np.array(groups), return_inverse=True, return_counts=True)
    pooled = np.where(counts < _LEAST_ROWS, "others", names)[numbers]
    for name in np.unique(pooled):
        own = pooled == name
        yield holds(f"reference recall, {name}", (mean(each[own]) for each in found), int(own.sum()), margin)


def reason(checks: Sequence[Check]) -> str:
    if failed := [check.name for check in checks if not check.passed]:
        return f"The serving model stays. The candidate falls short in: {'; '.join(failed)}."
    return f"The candidate is better on the {checks[0].rows} corrections kept aside, and within every margin."
