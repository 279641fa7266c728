"""What every urgency head is trained to lower."""

import torch
from torch import Tensor
from torch.nn import functional

from ...core.assessment import LEVELS, URGENT_LEVEL
from .labels import Targets

_NEEDS_WEIGHT = 2.0
# Softened so, a teacher's answer shows how it ranks the levels that it thinks unlikely (Hinton et al. 2015).
_TEMPERATURE = 2.0


def losses(outputs: Tensor, targets: Targets) -> Tensor:
    """For each example: the level, the line between urgent and not once more, and the needs."""
    levels, needs = (torch.from_numpy(array).to(outputs.device) for array in (targets.levels, targets.needs))
    log_levels = outputs[:, : len(LEVELS)].log_softmax(1)
    urgent = levels[:, URGENT_LEVEL:].any(1, keepdim=True)
    side = urgent == (torch.arange(len(LEVELS), device=outputs.device) >= URGENT_LEVEL)
    level_loss, side_loss = (-log_levels.masked_fill(~mask, -1e4).logsumexp(1) for mask in (levels, side))
    # A post of level 0 shows no needs, so nothing is spent on learning that it has none.
    asked = (needs >= 0) & ~levels[:, :1]
    need_loss = functional.binary_cross_entropy_with_logits(
        outputs[:, len(LEVELS) :], needs.float(), reduction="none"
    )
    return level_loss + side_loss + _NEEDS_WEIGHT * (need_loss * asked).mean(1)


def _sides(levels: Tensor) -> Tensor:
    return torch.stack([levels[:, :URGENT_LEVEL].logsumexp(1), levels[:, URGENT_LEVEL:].logsumexp(1)], 1)


def gaps(outputs: Tensor, teacher: Tensor) -> Tensor:
    """As `losses`, with a teacher's outputs in place of the labels."""
    own, theirs = outputs[:, : len(LEVELS)], teacher[:, : len(LEVELS)]
    levels, sides = (
        functional.cross_entropy(a / _TEMPERATURE, (b / _TEMPERATURE).softmax(1), reduction="none")
        for a, b in ((own, theirs), (_sides(own), _sides(theirs)))
    )
    needs = functional.binary_cross_entropy_with_logits(
        outputs[:, len(LEVELS) :], teacher[:, len(LEVELS) :].sigmoid(), reduction="none"
    )
    return _TEMPERATURE**2 * (levels + sides) + _NEEDS_WEIGHT * needs.mean(1) * (1 - theirs.softmax(1)[:, 0])
