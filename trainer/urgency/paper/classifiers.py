"""Fitting a classifier of each kind, alone or as one of Algorithm 1's three."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from ....models.bundle import Arrays
from ....models.urgency.outputs import Floats
from ....models.urgency.paper.classifiers import Classifier, Inputs, as_matrix
from ....models.urgency.paper.spec import Kind
from ....models.urgency.paper.vectors import Words
from ...unanimous import Rows, SelfTraining, Trained, self_train
from .networks import fit_cnn, fit_mlp


def _fit_svm(x: Floats, rows: Rows) -> Arrays:
    mean, scale = x.mean(0), np.maximum(x.std(0), 1e-4) * np.float32(x.shape[1] ** 0.5)
    svm = SVC(gamma=1.0).fit((x - mean) / scale, rows.labels, rows.weights)
    support = svm.support_vectors_
    learnt = {
        "support": support,
        "norms": (support**2).sum(1),
        "weights": svm.dual_coef_[0],
        "bias": svm.intercept_,
    }
    return {"mean": mean, "scale": scale} | {name: array.astype(np.float32) for name, array in learnt.items()}


def _fit_forest(x: Floats, rows: Rows, seed: int) -> Arrays:
    forest = RandomForestClassifier(random_state=seed, n_jobs=torch.get_num_threads())
    trees: list[Any] = [one.tree_ for one in forest.fit(x, rows.labels, rows.weights).estimators_]
    sizes = np.array([tree.node_count for tree in trees])
    roots = sizes.cumsum() - sizes
    left, right, feature, threshold, value = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold", "value")
    )
    return {
        "roots": roots,
        "left": np.where(left < 0, -1, left + roots.repeat(sizes)).astype(np.int32),
        "right": (right + roots.repeat(sizes)).astype(np.int32),
        "feature": feature.astype(np.int32),
        "threshold": threshold,
        "chance": (value[:, 0, 1] / value[:, 0].sum(1)).astype(np.float32),
    }


@dataclass(frozen=True)
class Learner:
    """A kind of classifier, and the features of all the rows that it may be given."""

    kind: Kind
    inputs: Inputs
    device: torch.device

    def fit(self, seed: int, rows: Rows) -> Classifier:
        inputs = self.inputs[rows.indices]
        match self.kind:
            case "svm":
                arrays = _fit_svm(as_matrix(inputs), rows)
            case "forest":
                arrays = _fit_forest(as_matrix(inputs), rows, seed)
            case "mlp":
                arrays = fit_mlp(as_matrix(inputs), rows, seed, self.device)
            case "cnn":
                assert isinstance(inputs, Words)
                arrays = fit_cnn(inputs, rows, seed, self.device)
        return Classifier(self.kind, arrays)

    def fit_judge(self, seed: int, rows: Rows) -> Classifier:
        """Three SVMs on the same rows would be one, and agree on everything."""
        return self.fit(seed, rows.resampled(seed) if self.kind == "svm" else rows)

    def self_train(
        self, labelled: Rows, unlabelled: int, plan: SelfTraining, seed: int
    ) -> Trained[Classifier]:
        return self_train(
            self.fit_judge,
            lambda one, rows: one.logits(self.inputs[rows]) >= 0,
            labelled,
            unlabelled,
            plan,
            seed,
        )
