"""The five votes of Gaanoun and Benelallam (2020), section 3.3, and a sixth that adds weighted scores."""

import numpy as np

from ..ngrams import Floats
from .spec import Vote

MAJORITY = ("EG", "IQ", "SA")
"""The countries with the most training data."""

# A hard vote's tally gets this for every label, so that none has a probability of zero.
_FLOOR = 0.02


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    shares: Floats = odds / odds.sum(-1, keepdims=True)
    return shares


def log_shares(vote: Vote, scores: Floats) -> Floats:
    """Log-probabilities, but for a constant in each row. `scores` is by member, text and label."""
    weights = np.array(vote.weights, np.float32)
    scores = scores * np.array(vote.scales, np.float32)[:, None, None]
    if vote.method == "stacked":
        logs = np.tensordot(weights, scores, 1)
    elif vote.method.startswith("hard"):
        # A plain tie goes to the first label, as `scipy.stats.mode` has it.
        tally = (scores.argmax(-1)[..., None] == np.arange(len(vote.labels))).sum(0) + _FLOOR
        logs = np.log(tally + _FLOOR * np.isin(vote.labels, MAJORITY) * (vote.method == "hard-majority"))
    else:
        logs = np.log(np.tensordot(weights, softmax(scores), 1) + 1e-30)
    shifted: Floats = (logs + vote.offsets).astype(np.float32)
    return shifted
