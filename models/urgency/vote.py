"""From the members' odds to the flag, the score, the level and the needs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.assessment import URGENT_LEVEL
from .outputs import ABSTAIN, Floats, need_odds, odds_from, sigmoid
from .spec import UrgencySpec


@dataclass(frozen=True)
class Verdicts:
    """A row for each text."""

    votes: NDArray[np.bool_]
    """A column for each of the spec's voters."""
    urgency: Floats
    levels: NDArray[np.int64]
    needs: NDArray[np.bool_]

    @property
    def urgent(self) -> NDArray[np.bool_]:
        return self.levels >= URGENT_LEVEL


def spoken(odds: Floats) -> Floats:
    """For the score, a member that abstains is taken to say what the others do on average."""
    heard = odds != ABSTAIN
    mean = (odds * heard).sum(1, keepdims=True) / np.maximum(heard.sum(1, keepdims=True), 1)
    return np.where(heard | ~heard.any(1, keepdims=True), odds, mean).astype(np.float32)


def weighed(spec: UrgencySpec, outputs: Floats, odds: Floats) -> Floats:
    """`odds` as they are held against the voters' lines."""
    lift = np.log1p((spec.gravity - 1) * sigmoid(odds_from(outputs, 3, URGENT_LEVEL)))
    return np.asarray(odds + lift[:, None] * [voter.kind == "encoder" for voter in spec.voters])


def decide_beside(spec: UrgencySpec, outputs: Floats, others: Floats | float) -> Verdicts:
    """The encoder votes by `outputs`, and each other member by its column of `others`."""
    ours = [voter.kind == "encoder" for voter in spec.voters]
    return decide(spec, outputs, np.where(ours, odds_from(outputs, URGENT_LEVEL)[:, None], others))


def own_levels(spec: UrgencySpec, outputs: Floats) -> NDArray[np.int64]:
    """The levels that the encoder gives, with the other members silent."""
    return decide_beside(spec, outputs, -99).levels


def decide(spec: UrgencySpec, outputs: Floats, odds: Floats, shift: float = 0) -> Verdicts:
    """`outputs` are the encoder's, `odds` has a column for each voter, and `shift` lowers every line."""
    lines = np.array([voter.line for voter in spec.voters]) - shift
    votes = weighed(spec, outputs, odds) >= lines
    urgency = sigmoid(spoken(odds) @ np.array([voter.weight for voter in spec.voters]) + spec.bias)
    # What is flagged only for how grave it would be is too unlikely to head the feed.
    extreme = (odds_from(outputs, 3, URGENT_LEVEL) + shift >= spec.extreme) & (odds >= lines).any(1)
    warning = odds_from(outputs, 1) + shift >= spec.warning
    levels = np.where(votes.any(1), URGENT_LEVEL + extreme, warning)
    margins = need_odds(outputs) - np.array(spec.needs)
    # Every post above level 0 has a need, if only "other".
    needs = (margins >= np.minimum(margins.max(1, keepdims=True), 0)) & (levels > 0)[:, None]
    return Verdicts(votes, urgency, levels, needs)
