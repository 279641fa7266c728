"""Two languages' word vectors, projected into one space from a seed dictionary.

Each function takes the two tables, commonest words first, and `pairs`: for each entry, its row in each.
"""

import numpy as np

from ....models.encoder.tokens import Ints
from ....models.urgency.outputs import Floats

# Proc-B looks for new pairs among the commonest words, whose vectors are the best.
_COMMONEST, _SLICE = 20_000, 1024


def _unit(table: Floats) -> Floats:
    return np.asarray(table / np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-9))


def _normalised(table: Floats) -> Floats:
    table = _unit(table)
    return _unit(table - table.mean(0))


def _whitening(rows: Floats) -> tuple[Floats, Floats]:
    """The matrix that gives `rows` unit variance in every direction, and its inverse."""
    _, spread, axes = np.linalg.svd(rows, full_matrices=False)
    spread = np.maximum(spread, spread[0] * 1e-4)
    return axes.T / spread @ axes, axes.T * spread @ axes


def vecmap(first: Floats, second: Floats, pairs: Ints) -> tuple[Floats, Floats]:
    """Artetxe et al. (2018): whiten, rotate, re-weight by the correlations, and undo the whitening."""
    x, z = _normalised(first), _normalised(second)
    (x_white, x_back), (z_white, z_back) = _whitening(x[pairs[:, 0]]), _whitening(z[pairs[:, 1]])
    u, correlation, vt = np.linalg.svd((x[pairs[:, 0]] @ x_white).T @ (z[pairs[:, 1]] @ z_white))
    x_map, z_map = (
        (white @ turn * np.sqrt(correlation)) @ (turn.T @ back @ turn)
        for white, turn, back in ((x_white, u, x_back), (z_white, vt.T, z_back))
    )
    return _unit(x @ x_map), _unit(z @ z_map)


def _rotated(z: Floats, x: Floats, pairs: Ints) -> Floats:
    """Procrustes: `z`, turned to lie as near to `x` as it can."""
    u, _, vt = np.linalg.svd(z[pairs[:, 1]].T @ x[pairs[:, 0]])
    return np.asarray(z @ (u @ vt))


def _nearest(rows: Floats, among: Floats) -> Ints:
    return np.concatenate(
        [(rows[at : at + _SLICE] @ among.T).argmax(1) for at in range(0, len(rows), _SLICE)]
    )


def proc_b(first: Floats, second: Floats, pairs: Ints) -> tuple[Floats, Floats]:
    """Glavaš et al. (2019): Procrustes, then again with the words that have become each other's nearest."""
    x, z = _normalised(first), _normalised(second)
    common_x, common_z = x[:_COMMONEST], _rotated(z, x, pairs)[:_COMMONEST]
    there, back = _nearest(common_x, common_z), _nearest(common_z, common_x)
    mutual = np.flatnonzero(back[there] == np.arange(len(there)))
    return x, _rotated(z, x, np.unique(np.vstack([pairs, np.column_stack([mutual, there[mutual]])]), axis=0))
