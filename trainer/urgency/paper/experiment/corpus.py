"""The experiment's posts: English alone to train on, and no post that it is measured on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .....core.errors import InputError
from .....models.urgency.paper.preprocessing import language_of, preprocess
from ...folds import check_enough
from ...labels import Example
from ..member import language

ENGLISH = "en"
# Of the paper's 1,919 labelled tweets, 512 are urgent.
_URGENT_SHARE = 512 / 1919


@dataclass(frozen=True)
class Layout:
    """The rows of every feature matrix: the labelled posts, the unlabelled pool, then each test set."""

    labels: NDArray[np.bool_]
    pool: int
    tests: dict[str, NDArray[np.bool_]]
    """The labels of each language's test set."""

    @property
    def english(self) -> int:
        """How many rows are in English. They come first."""
        return len(self.labels) + self.pool + len(self.tests.get(ENGLISH, ()))

    def rows(self, code: str) -> NDArray[np.int64]:
        before = list(self.tests.values())[: list(self.tests).index(code)]
        return len(self.labels) + self.pool + sum(map(len, before)) + np.arange(len(self.tests[code]))


@dataclass(frozen=True)
class Corpus:
    layout: Layout
    texts: list[str]
    """Preprocessed, in the layout's order."""
    labelled: list[str]
    """As they were written."""
    posts: list[str]
    """Every English post that may be learnt from, preprocessed: the text for word vectors."""


def _sample(examples: list[Example], size: int) -> list[Example]:
    """With the paper's share of urgent posts, as nearly as they allow."""
    random.Random(0).shuffle(examples)
    urgent, calm = ([example for example in examples if example.urgent == side] for side in (True, False))
    urgent = urgent[: max(round(size * _URGENT_SHARE), size - len(calm))]
    return urgent + calm[: size - len(urgent)]


def gather(
    training: Sequence[Example],
    unlabelled: Sequence[str],
    measuring: Sequence[Example],
    languages: Sequence[str],
    size: int,
    pool: int,
) -> Corpus:
    """`size` labelled and `pool` unlabelled posts, and test sets for English and `languages`."""
    seen = {"", *(preprocess(example.text) for example in measuring)}

    def is_new(key: str) -> bool:
        return key not in seen and not seen.add(key)  # type: ignore[func-returns-value]

    english = [e for e in training if language(e) == ENGLISH and is_new(preprocess(e.text))]
    labelled = _sample(english, size)
    try:
        check_enough(labelled)
    except InputError as error:
        raise InputError(
            f"{error} The experiment counts only English rows that are in no test set."
        ) from None
    keys = (preprocess(text) for text in unlabelled if language_of(text) == ENGLISH)
    others = [key for key in keys if is_new(key)]
    if not others:
        raise InputError("No unlabelled post is in English and new: self-training has nothing to draw on.")
    random.Random(0).shuffle(others)
    found = [language(example) for example in measuring]
    tests = {
        code: [example for example, its in zip(measuring, found, strict=True) if its == code]
        for code in (ENGLISH, *languages)
        if code in found
    }
    if not tests:
        raise InputError(f"No test row is in any of these languages: {', '.join((ENGLISH, *languages))}.")
    layout = Layout(
        np.array([example.urgent for example in labelled]),
        len(others[:pool]),
        {code: np.array([example.urgent for example in rows]) for code, rows in tests.items()},
    )
    texts = [preprocess(example.text) for example in labelled] + others[:pool]
    texts += [preprocess(example.text) for rows in tests.values() for example in rows]
    posts = others + [preprocess(example.text) for example in english]
    return Corpus(layout, texts, [example.text for example in labelled], posts)
