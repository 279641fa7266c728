"""What is served from arrays scores as the library's own model does."""

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from tocsin.models.urgency.paper.vectors import WordVectors
from tocsin.trainer.unanimous import Rows
from tocsin.trainer.urgency.paper import networks
from tocsin.trainer.urgency.paper.classifiers import Learner

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(3, [1, 5, 0.2, 1], (700, 4)).astype(np.float32)
ROWS = Rows.labelled(X[:100, 0] + RANDOM.normal(size=100) > 3.5)


def logits(kind, inputs=X):
    return Learner(kind, inputs, torch.device("cpu")).fit(7, ROWS).logits(inputs)


def test_the_svm_gives_the_margin():
    svm = make_pipeline(StandardScaler(), SVC()).fit(X[:100], ROWS.labels)
    assert logits("svm") == pytest.approx(svm.decision_function(X), abs=0.01)


def test_the_forest_gives_the_odds_of_its_trees():
    forest = RandomForestClassifier(random_state=7).fit(X[:100], ROWS.labels, ROWS.weights)
    assert 1 / (1 + np.exp(-logits("forest"))) == pytest.approx(forest.predict_proba(X)[:, 1], abs=0.006)


@pytest.mark.parametrize("kind", ["mlp", "cnn"])
def test_a_network_is_the_same_with_its_normalisation_folded_in(kind, monkeypatch):
    expected, train = [], networks._train

    def watched(network, inputs, rows, device):
        train(network, inputs, rows, device)
        monkeypatch.setattr(torch, "randint", lambda *_: 0)  # the CNN's texts stay in place
        expected.extend(network(inputs(torch.arange(len(rows))))[:, 0].tolist())

    monkeypatch.setattr(networks, "_train", watched)
    vectors = WordVectors(list(map(str, range(700))), X, np.ones(700, np.float32))
    words = vectors([" ".join(map(str, range(row, row + 1 + row % 30))) for row in range(100)])
    assert logits(kind, X if kind == "mlp" else words)[:100] == pytest.approx(expected, abs=0.01)
