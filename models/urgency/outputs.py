"""What a head gives for a text: a logit for each level, then one for each need."""

import numpy as np
from numpy.typing import NDArray

from ...core.assessment import LEVELS, NEEDS

Floats = NDArray[np.float32]

WIDTH = len(LEVELS) + len(NEEDS)

ABSTAIN = -5.0
"""The log odds of a member that cannot read a text: under its line, and with no say in the score."""


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def odds_from(outputs: Floats, level: int, lowest: int = 0) -> Floats:
    """The log odds of `level` or above, against the levels from `lowest` up to it."""
    above, below = outputs[:, level : len(LEVELS)], outputs[:, lowest:level]
    return np.asarray(np.logaddexp.reduce(above, 1) - np.logaddexp.reduce(below, 1))


def need_odds(outputs: Floats) -> Floats:
    return outputs[:, len(LEVELS) :]
