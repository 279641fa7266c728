"""Labelled texts, and what is done to them before any member learns: duplicates, folds and Mix."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import regex
from numpy.typing import NDArray

from ...models.dialect.text import identity
from ...models.ngrams import Integers
from .recipe import Duplicates

Strings = NDArray[Any]
Mask = NDArray[np.bool_]

# Services that post invocations in a user's name. The paper names the first three.
_PLATFORMS = regex.compile(
    r"du3a\.org|gharedly\.com|athkarapp\.online|d3waapp\.org|knzmuslim\.com|knz\.tv|tweet4allah\.com"
    r"|quran\.to|quran\.ksu\.edu\.sa|7asnat\.com|zad-muslim\.com",
    regex.IGNORECASE,
)


@dataclass(frozen=True)
class Examples:
    texts: Strings
    labels: Strings
    provinces: Strings
    """Empty where unknown."""
    sources: Strings
    """The name of each text's file."""

    @classmethod
    def of(
        cls, texts: Sequence[str], labels: Sequence[str], source: str, provinces: Sequence[str] = ()
    ) -> Self:
        blank = [""] * len(texts)
        return cls(
            np.array(texts, object),
            np.array(labels, str),
            np.array(provinces or blank, str),
            np.full(len(texts), source),
        )

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: Mask | Integers) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.append, vars(self).values(), vars(other).values()))

    def names(self) -> list[str]:
        return sorted(set(self.labels.tolist()))

    def indices(self, names: Sequence[str]) -> Integers:
        """Each label's place in `names`; -1 if it has none."""
        place = {name: index for index, name in enumerate(names)}
        return np.array([place.get(label, -1) for label in self.labels.tolist()], np.int64)

    def by_province(self) -> Self:
        """Labelled by province. Files divide a country differently, so the first to divide it decides how."""
        named = self[self.provinces != ""]
        first = dict(zip(named.labels[::-1].tolist(), named.sources[::-1].tolist(), strict=True))
        known = named.provinces[named.sources == [first[country] for country in named.labels.tolist()]]
        named = named[np.isin(named.provinces, known)]
        return replace(named, labels=named.provinces)


def digest(*columns: Sequence[str] | Strings) -> str:
    joined = "\1".join("\0".join(column) for column in columns)
    return hashlib.sha256(joined.encode(errors="surrogatepass")).hexdigest()[:12]


def cleaned(examples: Examples, duplicates: Collection[Duplicates], unseen: Collection[str] = ()) -> Examples:
    """Without the kinds of `duplicates` (the paper's section 2.2), or any text that equals one in `unseen`.

    `platforms` are invocations that a service posted; `shared` texts, mostly Standard Arabic, have
    several labels, and every copy goes; `repeats` have one label, and the first copy stays.
    """
    keys = [identity(text) for text in examples.texts]
    labels_of = defaultdict(set)
    for key, label in zip(keys, examples.labels.tolist(), strict=True):
        labels_of[key].add(label)
    barred, seen, kept = {"", *map(identity, unseen)}, set(), []
    for key, text, label in zip(keys, examples.texts, examples.labels.tolist(), strict=True):
        dropped = (
            key in barred
            or ("platforms" in duplicates and _PLATFORMS.search(text))
            or ("shared" in duplicates and len(labels_of[key]) > 1)
            or ("repeats" in duplicates and (key, label) in seen)
        )
        kept.append(not dropped)
        if not dropped:
            seen.add((key, label))
    return examples[np.array(kept, bool)]


def random_folds(examples: Examples, count: int) -> Integers:
    """Each text's fold. Every label is spread evenly, and copies of a text stay together."""
    order = np.random.default_rng(0).permutation(len(examples))
    order = order[examples.labels[order].argsort(kind="stable")]
    folds = np.empty(len(examples), np.int64)
    fold_of: dict[str, int] = {}
    for row in order:
        folds[row] = fold_of.setdefault(identity(examples.texts[row]), len(fold_of) % count)
    return folds


def province_folds(examples: Examples, count: int) -> Integers:
    """Each text's fold, or -1 if it is never held out. Random folds, if too few texts have provinces.

    A few authors wrote all of a province's tweets, and a model that has met the author seems far better
    than it is. So a province is held out whole, and only if its country is left with other texts.
    """
    random = np.random.default_rng(0)
    folds, dealt = np.full(len(examples), -1), 0
    for country in examples.names():
        own = examples.labels == country
        provinces = np.unique(examples.provinces[own])
        for province in random.permutation(provinces[provinces != ""]) if len(provinces) > 1 else ():
            folds[own & (examples.provinces == province)] = dealt % count
            dealt += 1
    # With two provinces in each fold, each has a choice of countries to be judged on.
    enough = dealt >= 2 * count and (folds >= 0).mean() >= 0.25
    return folds if enough else random_folds(examples, count)


def mixed(examples: Examples, favour_rare: bool) -> Examples:
    """Mix (section 3.2): as many new texts again, each from the thirds of three texts of one label.

    With `favour_rare`, every label gets the same number of them.
    """
    random = np.random.default_rng(0)
    names, result = examples.names(), examples
    for name in names:
        own = examples[examples.labels == name]
        count = len(examples) // len(names) if favour_rare else len(own)
        thirds = [np.array_split(np.array(text.split(), object), 3) for text in own.texts]
        picks = np.stack(
            [random.permutation(np.resize(random.permutation(len(own)), count)) for _ in range(3)], 1
        )
        texts = [
            " ".join(word for third in range(3) for word in thirds[pick[third]][third]) for pick in picks
        ]
        result += replace(own[picks[:, 0]], texts=np.array(texts, object))
    return result
