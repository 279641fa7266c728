"""From a vote to the served answer: how far to favour rare countries, and how sure to be."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from ...core.dialects import REGION_OF, REGIONS
from ...models.dialect.model import pick
from ...models.dialect.spec import Curve
from ...models.ngrams import Floats, Integers
from .choosing import macro_f1
from .examples import Mask, Strings
from .learners import Reals

_POWERS = np.linspace(0, 0.8, 9)
# How far, as a standard deviation, a region's curve is expected to lie from the common one.
_LEEWAY = 0.1


def favour_rare(labels: Sequence[str], logs: Floats, truth: Integers, prior: Reals) -> list[float]:
    """The power of the inverse prior that gives the best macro-F1."""
    favours: list[list[float]] = [(prior**-power).tolist() for power in _POWERS]
    return max(favours, key=lambda favour: macro_f1(truth, pick(labels, favour, logs).countries))


def _curves(regions: Strings, odds: Floats, right: Mask) -> dict[str, Curve]:
    """Platt scaling by region: a sure guess of Maghrebi is seldom wrong, and one of Egyptian often is.

    With few texts to go by, a curve stays near the common one, and that near the vote's own odds.
    """
    shares = np.column_stack([np.ones(len(REGIONS)), _LEEWAY * np.eye(len(REGIONS))])
    own = (regions[:, None] == list(REGIONS)) @ shares
    columns = np.column_stack([own * odds[:, None], own])

    def loss(change: Reals) -> tuple[float, Reals]:
        logits = odds + columns @ change
        value = (np.logaddexp(0, logits) - right * logits).sum() + change @ change / 2
        return value, columns.T @ (special.expit(logits) - right) + change

    best = optimize.minimize(loss, np.zeros(columns.shape[1]), jac=True, method="L-BFGS-B").x
    slopes, intercepts = (best.reshape(2, -1) @ shares.T).tolist()
    return {region: Curve(max(1 + slopes[at], 0.0), intercepts[at]) for at, region in enumerate(REGIONS)}


def calibrate(
    labels: Sequence[str], favour: Sequence[float], logs: Floats, truth: Integers
) -> tuple[dict[str, Curve], dict[str, Curve]]:
    """The curves for the country and for the region."""
    picks = pick(labels, favour, logs)
    regions = np.array([REGION_OF[label] for label in labels])
    picked = regions[picks.countries]
    return (
        _curves(picked, picks.country_odds, picks.countries == truth),
        _curves(picked, picks.region_odds, picked == regions[truth]),
    )
