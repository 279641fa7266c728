"""New urgency heads, from features alone: the bundle's own examples, corrections, and pseudo-labels."""

from dataclasses import dataclass

import numpy as np
import torch
from msgspec import structs
from numpy.typing import NDArray
from torch import nn

from ...core.assessment import LEVELS, NEEDS, URGENT_LEVEL
from ...models.urgency.outputs import Floats, odds_from
from ...models.urgency.spec import UrgencySpec
from ...models.urgency.vote import Verdicts, decide_beside
from ..unanimous import Ints, Rows, SelfTraining, self_train
from ..urgency.heads import fit_head
from ..urgency.labels import Targets
from ..urgency.loss import losses
from ..urgency.memory import Memory

Features = NDArray[np.int8]


# Against a remembered example's 1. The gain on HumAID changes little with the weights or the pull.
_CORRECTION_WEIGHT, _PSEUDO_WEIGHT, _PULL = 10, 0.2, 200
_PSEUDO_LABELS, _ROUNDS = 5000, 2
# The examples that the base finds easy hold the heads nowhere, so only this many of the hardest are used.
_REMEMBERED = 6000
# To keep recall, the encoder's line may fall this far in log odds, and flag this share more of calm posts.
_LOWERINGS, _MORE_FALSE_ALARMS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6), 0.01


@dataclass(frozen=True)
class Judge:
    """All of an urgency model that retraining changes, but for its shortcuts."""

    spec: UrgencySpec
    heads: nn.Linear

    def verdicts(self, rows: Memory) -> Verdicts:
        return decide_beside(self.spec, _outputs(self.heads, rows.features), rows.odds)


def _outputs(heads: nn.Linear, features: Features) -> Floats:
    return np.asarray(heads(torch.from_numpy(features).float()).numpy())


def hardest(heads: nn.Linear, examples: Memory) -> Memory:
    loss = losses(torch.from_numpy(_outputs(heads, examples.features)), examples.targets)
    return examples[loss.argsort(descending=True, stable=True)[:_REMEMBERED].numpy()]


def learn(start: nn.Linear, remembered: Memory, taught: Memory, pool: Features) -> tuple[nn.Linear, int]:
    """Heads that stay near `start`, and how many rows of `pool` they took a pseudo-label for."""
    features = np.concatenate([remembered.features, taught.features, pool])
    levels = np.concatenate([remembered.targets.levels, taught.targets.levels])
    needs = np.concatenate(
        [remembered.targets.needs, taught.targets.needs, np.full((len(pool), len(NEEDS)), -1, np.int8)]
    )
    weights = np.append(remembered.weights, _CORRECTION_WEIGHT * taught.weights)
    labelled = Rows.labelled(Targets(levels, needs).urgent, weights)

    def fit(rows: Rows) -> nn.Linear:
        # A pseudo-label says only urgent or not.
        wanted = rows.labels[:, None] == (np.arange(len(LEVELS)) >= URGENT_LEVEL)
        known = rows.indices < len(labelled)
        wanted[known] = levels[rows.indices[known]]
        inputs = torch.from_numpy(features[rows.indices]).float()
        return fit_head(inputs, Targets(wanted, needs[rows.indices]), rows.weights, start, _PULL)

    def predict(heads: nn.Linear, indices: Ints) -> NDArray[np.bool_]:
        return odds_from(_outputs(heads, features[indices]), URGENT_LEVEL) > 0

    if not len(pool):
        return fit(labelled), 0
    growth = SelfTraining(
        size=len(labelled) + _PSEUDO_LABELS, rounds=_ROUNDS, keep_share=True, weight=_PSEUDO_WEIGHT
    )
    trained = self_train(lambda seed, rows: fit(rows.resampled(seed)), predict, labelled, len(pool), growth)
    return fit(trained.rows), len(trained.rows) - len(labelled)


def keeping_recall(base: Judge, heads: nn.Linear, calibration: Memory) -> UrgencySpec:
    """The base's lines, with the encoder's lowered a little if `heads` would otherwise find fewer pleas.

    Corrections are the hard cases and no fair sample of traffic, so no line is ever drawn from them.
    """
    urgent, before, spec = calibration.targets.urgent, base.verdicts(calibration).urgent, base.spec
    for drop in _LOWERINGS:
        if Judge(spec, heads).verdicts(calibration).urgent[urgent].sum() >= before[urgent].sum():
            break
        voters = tuple(
            structs.replace(voter, line=round(voter.line - drop, 2)) if voter.kind == "encoder" else voter
            for voter in base.spec.voters
        )
        lower = structs.replace(spec, voters=voters)
        alarms = Judge(lower, heads).verdicts(calibration).urgent[~urgent].mean()
        if alarms > before[~urgent].mean() + _MORE_FALSE_ALARMS:
            break
        spec = lower
    return spec
