"""The three kinds of member: a linear layer or boosted trees over n-grams, and a fine-tuned encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ..bundle import Arrays, read_arrays, read_json
from ..ngrams import Floats, Rows, TfIdf
from .spec import ARRAYS_FILE, MEMBER_FILE, MemberSpec
from .text import NORMALISERS, Normaliser

if TYPE_CHECKING:
    from ..encoder.engine import Encoder, Encoders


@dataclass(frozen=True, eq=False)
class Features:
    normaliser: Normaliser
    tfidf: TfIdf


class Batch:
    """Texts, normalised and counted once however many members read them."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self._normalised: dict[Normaliser, list[str]] = {}
        self._rows: dict[Features, Rows] = {}

    def normalised(self, normaliser: Normaliser) -> list[str]:
        if normaliser not in self._normalised:
            self._normalised[normaliser] = list(map(NORMALISERS[normaliser], self.texts))
        return self._normalised[normaliser]

    def rows(self, features: Features) -> Rows:
        if features not in self._rows:
            self._rows[features] = features.tfidf.rows(self.normalised(features.normaliser))
        return self._rows[features]


class Member(Protocol):
    def scores(self, batch: Batch) -> Floats:
        """A row for each text, a column for each label; higher is likelier. Any thread may call it."""


class Linear:
    """Stored as its largest weights alone, in int8, as departures from each label's usual weight."""

    def __init__(self, features: Features, arrays: Arrays) -> None:
        self._features, self._step = features, arrays["step"]
        self._usual, self._bias = arrays["usual"], arrays["bias"]
        self._weights = np.zeros((features.tfidf.width, len(self._bias)), np.int8)
        columns = np.repeat(np.arange(features.tfidf.width), arrays["counts"])
        self._weights[columns, arrays["labels"]] = arrays["values"]

    def scores(self, batch: Batch) -> Floats:
        rows = batch.rows(self._features)
        scores: Floats = (
            rows.dot(self._weights) * self._step + np.outer(rows.sums(), self._usual) + self._bias
        )
        return scores


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees lie end to end. A leaf is its own child."""

    features: Features
    arrays: Arrays

    def scores(self, batch: Batch) -> Floats:
        rows, tree = batch.rows(self.features), self.arrays
        texts = np.arange(len(batch.texts))
        used = np.isin(rows.columns, tree["columns"])
        dense = np.zeros((len(texts), len(tree["columns"])), np.float32)
        owners = texts.repeat(np.diff(rows.starts))
        dense[owners[used], tree["columns"].searchsorted(rows.columns[used])] = rows.values[used]
        scores = np.zeros((len(texts), tree["roots"].shape[1]), np.float32)
        for roots in tree["roots"]:
            nodes = np.broadcast_to(roots, scores.shape)
            for _ in range(tree["depth"].item()):
                right = dense[texts[:, None], tree["column"][nodes]] > tree["threshold"][nodes]
                nodes = np.where(right, tree["right"][nodes], tree["left"][nodes])
            scores += tree["value"][nodes]
        return scores


@dataclass(frozen=True)
class Encoded:
    normaliser: Normaliser
    encoder: "Encoder"
    head: Arrays

    def scores(self, batch: Batch) -> Floats:
        pooled = self.encoder.pool(batch.normalised(self.normaliser)).numpy()
        scores: Floats = pooled @ self.head["weight"].T + self.head["bias"]
        return scores


class Members:
    """Opens the members in a folder. Those with one vocabulary share it."""

    def __init__(self, folder: Path, encoders: "Encoders") -> None:
        self.folder, self.encoders = folder, encoders
        self._features: dict[str, Features] = {}

    def path(self, name: str) -> Path:
        return self.folder / "members" / name

    def features_path(self, spec: MemberSpec) -> Path:
        return self.folder / "features" / f"{spec.features}.safetensors"

    def spec(self, name: str) -> MemberSpec:
        return read_json(self.path(name) / MEMBER_FILE, MemberSpec)

    def features(self, spec: MemberSpec) -> Features:
        assert spec.features and spec.ngrams
        if spec.features not in self._features:
            tfidf = TfIdf.restore(spec.ngrams, read_arrays(self.features_path(spec)))
            self._features[spec.features] = Features(spec.normaliser, tfidf)
        return self._features[spec.features]

    def open(self, name: str) -> Member:
        spec, arrays = self.spec(name), read_arrays(self.path(name) / ARRAYS_FILE)
        if spec.kind == "encoder":
            return Encoded(spec.normaliser, self.encoders.open(self.path(name)), arrays)
        return (Linear if spec.kind == "linear" else Trees)(self.features(spec), arrays)
