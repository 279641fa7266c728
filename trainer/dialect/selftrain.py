"""The paper's self-training (section 3.2), for any kind of model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ...models.dialect.spec import VARIETIES
from ...models.dialect.votes import MAJORITY, softmax
from ...models.ngrams import Floats
from .examples import Examples

Model = TypeVar("Model")
PSEUDO = "pseudo-labels"
"""The source of the texts that a model labelled."""


def _percentile(label: str) -> int:
    if label in VARIETIES:
        return 25
    is_province = "_" in label
    return 90 if is_province else 99 if label in MAJORITY else 80


def surest(texts: Sequence[str], scores: Floats, labels: Sequence[str]) -> Examples:
    """Of the texts that `scores` gives to each label, those above that label's percentile."""
    shares = softmax(scores.astype(np.float64))
    best, sure = shares.argmax(1), shares.max(1)
    kept = np.zeros(len(texts), bool)
    for index in np.unique(best):
        own = best == index
        kept[own] = sure[own] > np.percentile(sure[own], _percentile(labels[index]))
    return Examples.of(texts, [labels[index] for index in best], PSEUDO)[kept]


@dataclass(frozen=True)
class Round(Generic[Model]):
    model: Model
    """The better of the two that the round trained."""
    score: float
    from_first: bool
    """It went on from the first model, and did not start anew."""
    pseudo_labels: int


def self_train(
    first: Model,
    unlabelled: Sequence[str],
    labels: Sequence[str],
    *,
    parts: int,
    scores: Callable[[Model, Sequence[str]], Floats],
    fit: Callable[[Examples, Model | None], Model],
    judge: Callable[[Model], float],
) -> Iterator[Round[Model]]:
    """One round for each part of `unlabelled`, which the best model so far labels.

    `fit` trains on the labelled data and the pseudo-labels given, anew or on from a model. `judge` must
    use true labels that `fit` does not.
    """
    teacher, best = first, judge(first)
    for rows in np.array_split(np.random.default_rng(0).permutation(len(unlabelled)), parts):
        texts = [unlabelled[row] for row in rows]
        pseudo = surest(texts, scores(teacher, texts), labels)
        pair = ((fit(pseudo, None), False), (fit(pseudo, first), True))
        rounds = (Round(model, judge(model), from_first, len(pseudo)) for model, from_first in pair)
        better = max(rounds, key=lambda each: each.score)
        if better.score > best:
            teacher, best = better.model, better.score
        yield better
