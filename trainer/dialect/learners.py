"""Fitting one member: from features and labels to the arrays that `models.dialect.members` serves."""

from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_selection import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from ...models.bundle import Arrays
from ...models.ngrams import Integers
from .examples import Examples
from .recipe import Learner

Reals = NDArray[Any]

# Boosting tries every column at every split, so it gets only those that tell most.
_TREE_COLUMNS = 2000
# The score of a label that the texts of a fold happen to lack.
ABSENT = -20.0


def source_weights(learner: Learner, examples: Examples) -> Reals:
    """By the first pattern in `learner.sources` that the text's file matches; 1 if none does."""
    names, rows = np.unique(examples.sources, return_inverse=True)
    matches = (
        (weight for pattern, weight in learner.sources.items() if fnmatchcase(name.lower(), pattern.lower()))
        for name in names
    )
    return np.array([next(match, 1.0) for match in matches])[rows]


def fit_ngrams(learner: Learner, matrix: Any, labels: Integers, count: int, weights: Reals) -> Arrays:
    """`labels` are indices below `count`, and at least two differ."""
    present, labels = np.unique(labels, return_inverse=True)
    if learner.balance:
        weights = weights / np.bincount(labels, weights)[labels]
    weights = weights / weights.mean()
    if learner.kind == "boosting":
        return _boosting(learner, matrix, labels, weights, present, count)
    fit = {"svm": _svm, "nb-svm": _nb_svm, "naive-bayes": _naive_bayes, "logistic": _logistic}[learner.kind]
    coefficients, intercepts = fit(learner, matrix, labels, weights)
    bias = np.full(count, intercepts.mean() + ABSENT, np.float32)
    bias[present] = intercepts
    return _packed(coefficients, present, count, learner.keep) | {"bias": bias}


def _both_sides(model: Any) -> tuple[Reals, Reals]:
    """For two labels, scikit-learn gives one margin."""
    if len(model.classes_) == 2:
        return model.coef_.T * [-0.5, 0.5], model.intercept_ * [-0.5, 0.5]
    return model.coef_.T, model.intercept_


def _svm(learner: Learner, matrix: Any, labels: Integers, weights: Reals) -> tuple[Reals, Reals]:
    return _both_sides(
        LinearSVC(C=learner.cost, tol=0.3, dual=True, random_state=0).fit(matrix, labels, weights)
    )


def _logistic(learner: Learner, matrix: Any, labels: Integers, weights: Reals) -> tuple[Reals, Reals]:
    return _both_sides(LogisticRegression(C=learner.cost, max_iter=1000).fit(matrix, labels, weights))


def _shares(learner: Learner, matrix: Any, labels: Integers, weights: Reals) -> Reals:
    """Each column's smoothed share of each label's texts."""
    by_label = sparse.csr_matrix((weights.astype(np.float32), (labels, np.arange(len(labels)))))
    totals = (by_label @ matrix).T.toarray() + np.float32(learner.smoothing)
    shares: Reals = totals / totals.sum(0, dtype=np.float64).astype(np.float32)
    return shares


def _naive_bayes(learner: Learner, matrix: Any, labels: Integers, weights: Reals) -> tuple[Reals, Reals]:
    return np.log(_shares(learner, matrix, labels, weights)), np.log(
        np.bincount(labels, weights) / len(labels)
    )


def _nb_svm(learner: Learner, matrix: Any, labels: Integers, weights: Reals) -> tuple[Reals, Reals]:
    """An SVM over columns scaled by how unevenly the labels use them, after Wang and Manning (2012)."""
    shares = _shares(learner, matrix, labels, weights)
    shares /= shares.sum(1, keepdims=True)
    scale = np.sqrt(special.rel_entr(shares, np.float32(1 / shares.shape[1])).sum(1).clip(1e-6))
    scale *= np.sqrt(np.square(matrix.data).sum() / np.square(matrix.data * scale[matrix.indices]).sum())
    coefficients, intercepts = _svm(learner, matrix @ sparse.diags(scale), labels, weights)
    return coefficients * scale[:, None], intercepts


def _packed(coefficients: Reals, present: Integers, count: int, keep: int) -> Arrays:
    """The `keep` largest departures from each label's usual weight: that of an n-gram it never had."""
    usual = np.zeros(count, np.float32)
    usual[present] = np.median(coefficients, 0)
    usual[np.setdiff1d(range(count), present)] = usual[present].min()
    departures = (coefficients - usual[present]).astype(np.float32)
    if len(present) > 2:
        # What a column adds to every label alike changes no vote.
        departures -= np.median(departures, 1, keepdims=True)
    sizes = np.abs(departures).ravel()
    step = np.float32(max(sizes.max() / 127, 1e-12))
    least = np.partition(sizes, -keep)[-keep] if keep < len(sizes) else 0
    columns, labels = np.nonzero(np.abs(departures) >= max(least, step / 2))
    index = np.min_scalar_type(count)
    return {
        "counts": np.bincount(columns, minlength=len(departures)).astype(index),
        "labels": present[labels].astype(index),
        "values": np.rint(departures[columns, labels] / step).astype(np.int8),
        "step": np.array([step]),
        "usual": usual,
    }


def _boosting(
    learner: Learner, matrix: Any, labels: Integers, weights: Reals, present: Integers, count: int
) -> Arrays:
    columns = np.sort(np.argsort(-np.nan_to_num(chi2(matrix, labels)[0]), kind="stable")[:_TREE_COLUMNS])
    # At a higher rate, the leaves of a rare label can grow without bound.
    model = GradientBoostingClassifier(
        n_estimators=learner.trees,
        learning_rate=0.1,
        max_depth=3,
        min_samples_leaf=5,
        init="zero",
        random_state=0,
    ).fit(matrix[:, columns], labels, weights)
    # Two leaves come first: for absent labels, and for the first of two labels, which has no trees.
    nodes: list[tuple[Any, ...]] = [([0, 0], [0.0, 0.0], [0, 1], [0, 1], [ABSENT / learner.trees, 0.0])]
    roots, size = np.zeros((learner.trees, count), np.int32), 2
    roots[:, present] = 1
    for (stage, label), estimator in np.ndenumerate(model.estimators_):
        tree = estimator.tree_
        own, leaf = np.arange(tree.node_count), tree.children_left < 0
        left, right = (size + np.where(leaf, own, side) for side in (tree.children_left, tree.children_right))
        nodes.append(
            (tree.feature.clip(0), tree.threshold, left, right, model.learning_rate * tree.value.ravel())
        )
        roots[stage, present[label + (len(present) == 2)]] = size
        size += tree.node_count
    kinds = {"column": "i4", "threshold": "f8", "left": "i4", "right": "i4", "value": "f4"}
    joined = {
        name: np.concatenate([n[at] for n in nodes]).astype(kinds[name]) for at, name in enumerate(kinds)
    }
    return joined | {"columns": columns, "roots": roots, "depth": np.array([model.max_depth])}
