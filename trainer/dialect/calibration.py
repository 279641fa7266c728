"""From a vote to the served answer: how far to favour rare countries, and how sure to be."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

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
    """Platt scaling by region: a sure guess of Maghrebi is seldom wrong, and one of Egyptian often is."""
    own = _LEEWAY * (regions[:, None] == list(REGIONS))
    columns = np.column_stack([odds, own * odds[:, None], own])
    # One right and one wrong answer are added, so that a few lucky texts cannot make the model certain.
    columns = np.vstack([columns, columns[[odds.argmax()] * 2]])
    model = LogisticRegression(max_iter=1000).fit(columns, np.append(right, [True, False]))
    slope, (slopes, intercepts) = model.coef_[0, 0], _LEEWAY * model.coef_[0, 1:].reshape(2, -1)
    return {
        region: Curve(float(slope + slopes[at]), float(model.intercept_[0] + intercepts[at]))
        for at, region in enumerate(REGIONS)
    }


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
