"""Fitting the lexical member."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from ...models.bundle import Arrays, write_arrays
from ...models.encoder.tokens import Ints, Tokens
from ...models.urgency.lexical import BITS, WEIGHTS_FILE, Lexical, buckets
from ...models.urgency.outputs import Floats

_EVENT_FOLDS = 5


def fit_lexical(tokens: Tokens, urgent: NDArray[np.bool_]) -> Lexical:
    """Logistic regression on TF-IDF; the idf is then folded into the weights."""
    windows = np.repeat(np.arange(len(tokens)), tokens.lengths)
    values = np.tile(tokens.lengths[windows] ** -0.5, 2)
    counts = csr_matrix(
        (values, (np.tile(windows, 2), buckets(tokens.ids).ravel())), (len(tokens), 1 << BITS)
    )
    texts = np.bincount(counts.indices, minlength=1 << BITS)
    # What stands in one text alone teaches nothing, and would give that text away.
    (kept,) = np.nonzero(texts > 1)
    idf = np.log(len(tokens) / texts[kept]) + 1
    idf /= idf.mean()
    fitted = LogisticRegression(C=4, solver="liblinear", random_state=0)
    fitted.fit(counts[:, kept].multiply(idf).tocsr(), urgent[tokens.owners])
    weights = np.zeros(1 << BITS, np.float16)
    weights[kept] = fitted.coef_[0] * idf
    return Lexical(weights.astype(np.float32), float(fitted.intercept_[0]))


def save_lexical(lexical: Lexical, folder: Path) -> None:
    arrays: Arrays = {
        "weights": lexical.weights.astype(np.float16),
        "bias": np.array(lexical.bias, np.float32),
    }
    write_arrays(folder / WEIGHTS_FILE, arrays)


def as_in_a_new_event(
    odds: Floats, tokens: Tokens, urgent: NDArray[np.bool_], events: Sequence[str], training: Ints, held: Ints
) -> Floats:
    """`odds`, with those of the `held` rows from models that have seen nothing of their event.

    Within an event a place name or a hashtag gives a plea away, so the member would seem far better than it
    is in the next disaster, and get too much say in the score.
    """
    odds, names = odds.copy(), np.array(events)
    if len(set(names[held])) >= _EVENT_FOLDS:
        for _, places in GroupKFold(_EVENT_FOLDS).split(held, groups=names[held]):
            rows = held[places]
            others = training[~np.isin(names[training], names[rows])]
            if len(set(urgent[others])) == 2:
                odds[rows] = fit_lexical(tokens.take(others), urgent).logits(tokens.take(rows))
    return odds
