"""Fitting the lexical member."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from ...models.bundle import write_arrays
from ...models.encoder.tokens import Tokens
from ...models.urgency.lexical import BITS, WEIGHTS_FILE, buckets


def fit_lexical(tokens: Tokens, urgent: NDArray[np.bool_], folder: Path) -> None:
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
    write_arrays(
        folder / WEIGHTS_FILE, {"weights": weights, "bias": np.array(fitted.intercept_[0], np.float32)}
    )
