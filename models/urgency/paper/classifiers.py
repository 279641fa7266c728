"""The four classifiers, as plain arrays. Each votes urgent from 0 up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ...bundle import Arrays
from ...encoder.tokens import Ints
from ..outputs import ABSTAIN, Floats
from .spec import Kind
from .vectors import Words

Inputs = Floats | Words

POOLING = 4
# A forest's unanimous vote is not certainty.
_SUREST = 0.995
_SLICE = 512


def as_matrix(inputs: Inputs) -> Floats:
    return inputs.means() if isinstance(inputs, Words) else inputs


def _svm(arrays: Arrays, x: Floats) -> Floats:
    """The margin under an RBF kernel. The scale of the features includes the kernel's width."""
    x = np.asarray((x - arrays["mean"]) / arrays["scale"], np.float32)
    distances = (x * x).sum(1)[:, None] - 2 * x @ arrays["support"].T + arrays["norms"]
    return np.asarray(np.exp(-distances) @ arrays["weights"] + arrays["bias"])


def _forest(arrays: Arrays, x: Floats) -> Floats:
    """The trees' nodes are numbered as one list, and a leaf's `left` is -1."""
    trees = len(arrays["roots"])
    nodes = np.tile(arrays["roots"], len(x))
    walking = np.arange(len(nodes))
    while len(walking := walking[arrays["left"][nodes[walking]] >= 0]):
        at = nodes[walking]
        lower = x[walking // trees, arrays["feature"][at]] <= arrays["threshold"][at]
        nodes[walking] = np.where(lower, arrays["left"][at], arrays["right"][at])
    chance = arrays["chance"][nodes].reshape(-1, trees).mean(1).clip(1 - _SUREST, _SUREST)
    return np.asarray(np.log(chance / (1 - chance)))


def _dense(arrays: Arrays, x: Floats) -> Floats:
    """Each batch normalisation is folded into the layer before it."""
    hidden, layer = torch.from_numpy(x), 0
    while f"{layer}.weight" in arrays:
        weight, bias = (torch.from_numpy(arrays[f"{layer}.{name}"]) for name in ("weight", "bias"))
        hidden, layer = functional.linear(hidden.relu() if layer else hidden, weight, bias), layer + 1
    return np.asarray(hidden[:, 0].numpy())


def _cnn(arrays: Arrays, table: Floats, windows: Ints) -> Floats:
    words = torch.from_numpy(table[windows] * (windows >= 0)[..., None]).transpose(1, 2)
    weight, bias = (torch.from_numpy(arrays[f"conv.{name}"]) for name in ("weight", "bias"))
    pooled = functional.max_pool1d(functional.conv1d(words, weight, bias, padding="same").relu(), POOLING)
    return _dense(arrays, pooled.flatten(1).numpy())


def _in_slices(score: Callable[[NDArray[Any]], Floats], rows: NDArray[Any]) -> Floats:
    return np.concatenate(
        [score(rows[at : at + _SLICE]) for at in range(0, len(rows), _SLICE)], dtype=np.float32
    )


@dataclass(frozen=True)
class Classifier:
    kind: Kind
    arrays: Arrays

    def logits(self, inputs: Inputs) -> Floats:
        if not len(inputs):
            return np.zeros(0, np.float32)
        if self.kind == "cnn":
            assert isinstance(inputs, Words)
            (windows, firsts), table = inputs.windows(), inputs.table
            logits = np.maximum.reduceat(
                _in_slices(lambda some: _cnn(self.arrays, table, some), windows), firsts
            )
        else:
            score = {"svm": _svm, "forest": _forest, "mlp": _dense}[self.kind]
            logits = _in_slices(lambda some: score(self.arrays, some), as_matrix(inputs))
        if isinstance(inputs, Words):
            logits[inputs.lengths == 0] = ABSTAIN
        return logits


def majority(classifiers: Sequence[Classifier], inputs: Inputs) -> Floats:
    """The median log odds, which reach any line just when most of the classifiers do."""
    return np.asarray(np.median([classifier.logits(inputs) for classifier in classifiers], 0), np.float32)
