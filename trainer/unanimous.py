"""Self-training by three classifiers that must agree: Algorithm 1 of Kayi et al. (2020).

It knows rows only by number. The labelled rows are 0 to `len(labels) - 1`, and the unlabelled ones follow.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

log = logging.getLogger(__name__)

C = TypeVar("C")
Ints = NDArray[np.int64]

JUDGES = 3


class SelfTraining(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    size: Annotated[int, Meta(ge=0)] = 16_000
    """Stop once the set has this many rows, the labelled ones included."""
    rounds: Annotated[int, Meta(ge=0)] = 10
    """Stop after this many, each of which fits three classifiers."""
    keep_share: bool = False
    """Leave out agreed rows of other classes, so that the rarest keeps the share it has in the labels."""
    weight: Annotated[float, Meta(gt=0)] = 1.0
    """Of a pseudo-labelled row."""


@dataclass(frozen=True)
class Rows:
    """A training set: which rows, with what labels and weights. The labelled rows come first."""

    indices: Ints
    labels: Ints
    weights: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.indices)

    @classmethod
    def labelled(cls, labels: NDArray[Any], weights: NDArray[Any] | None = None) -> "Rows":
        weights = np.ones(len(labels)) if weights is None else weights
        return cls(np.arange(len(labels)), np.asarray(labels, np.int64), np.asarray(weights, np.float32))

    def plus(self, indices: Ints, labels: Ints, weight: float) -> "Rows":
        weights = np.append(self.weights, np.full(len(indices), weight, np.float32))
        return Rows(np.append(self.indices, indices), np.append(self.labels, labels), weights)

    def resampled(self, seed: int) -> "Rows":
        """A bootstrap sample of each class, for a classifier that has no randomness of its own."""
        random = np.random.default_rng(seed)
        classes = (np.flatnonzero(self.labels == label) for label in np.unique(self.labels))
        drawn = np.concatenate([random.choice(rows, len(rows)) for rows in classes])
        kept, times = np.unique(drawn, return_counts=True)
        return Rows(self.indices[kept], self.labels[kept], self.weights[kept] * times.astype(np.float32))


@dataclass(frozen=True)
class Trained(Generic[C]):
    classifiers: tuple[C, ...]
    """Three, fitted on `rows`, that vote by majority."""
    rows: Rows


def self_train(
    fit: Callable[[int, Rows], C],
    predict: Callable[[C, Ints], NDArray[Any]],
    labelled: Rows,
    unlabelled: int,
    plan: SelfTraining,
    seed: int = 0,
) -> Trained[C]:
    """Grow `labelled` with those of the `unlabelled` rows after it on which three classifiers agree.

    `fit(seed, rows)` must give another classifier for each seed. `predict(classifier, indices)` gives each
    row's class, as an integer from 0 or a bool. If more are agreed than fit, they are drawn at random.
    """
    random = np.random.default_rng(seed)
    rows, pool = labelled, len(labelled) + random.permutation(unlabelled)

    def judges() -> tuple[C, ...]:
        return tuple(fit(drawn, rows) for drawn in random.integers(2**31, size=JUDGES).tolist())

    classifiers = judges()
    for number in range(1, plan.rounds + 1):
        if len(rows) >= plan.size or not len(pool):
            break
        votes = np.array([predict(classifier, pool) for classifier in classifiers], np.int64)
        agreed, room = np.flatnonzero((votes == votes[0]).all(0)), plan.size - len(rows)
        if plan.keep_share:
            agreed = agreed[_in_proportion(votes[0, agreed], labelled.labels, room)]
        if not len(agreed := agreed[:room]):
            break
        rows, pool = rows.plus(pool[agreed], votes[0, agreed], plan.weight), np.delete(pool, agreed)
        log.debug("Self-training: round %d adds %d rows, to make %d", number, len(agreed), len(rows))
        classifiers = judges()
    return Trained(classifiers, rows)


def _in_proportion(agreed: Ints, labels: Ints, room: int) -> Ints:
    """The places of as many `agreed` labels as fit in `room` while the rarest class keeps its share."""
    classes, counts = np.unique(labels, return_counts=True)
    is_rare, count = agreed == classes[counts.argmin()], int(counts.min())
    rare = np.flatnonzero(is_rare)[: -(-room * count // len(labels))]
    others = min(room - len(rare), len(rare) * (len(labels) - count) // count)
    return np.append(rare, np.flatnonzero(~is_rare)[:others])
