"""Bootstrap intervals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Statistic = Callable[[NDArray[np.int64]], float]
"""From the indices of some rows, with repeats, to a figure; NaN where those rows do not define it."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        """In per cent."""
        return (
            "–"
            if np.isnan(self.value)
            else f"{100 * self.value:.1f} ({100 * self.low:.1f}–{100 * self.high:.1f})"
        )


def estimate(statistic: Statistic, rows: int, *, rounds: int = 500, level: float = 0.95) -> Estimate:
    """The figure on all `rows`, with its percentile interval. For a paired test, give a difference."""
    value = statistic(np.arange(rows))
    if np.isnan(value):
        return Estimate(value, value, value)
    random = np.random.default_rng(0)
    draws = [statistic(random.integers(rows, size=rows)) for _ in range(rounds)]
    low, high = np.nanquantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return Estimate(float(value), float(low), float(high))
