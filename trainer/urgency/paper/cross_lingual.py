"""Cross-lingual word vectors, as in the paper's section 3.3.1."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ....core.errors import InputError
from ....models.urgency.paper.preprocessing import preprocess
from ....models.urgency.paper.vectors import WordVectors
from .alignment import seed_dictionary
from .mapping import proc_b, vecmap
from .recipe import Mapping
from .word_vectors import weighted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parallel:
    """Sentences and their translations, preprocessed."""

    english: list[str]
    other: list[str]

    @cached_property
    def dictionary(self) -> dict[str, str]:
        return seed_dictionary(list(zip(self.english, self.other, strict=True)))


def read_parallel(paths: Sequence[Path]) -> Parallel:
    english, other = [], []
    for path in paths:
        try:
            lines = path.read_text("utf-8-sig").split("\n")
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Save it as that.") from None
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            if len(sides := line.split("\t" if "\t" in line else "|||")) != 2:
                raise InputError(
                    f"{path}, line {number}: expected an English sentence and its translation, "
                    "with one tab or ||| between them."
                )
            english.append(preprocess(sides[0]))
            other.append(preprocess(sides[1]))
    return Parallel(english, other)


def shared_space(
    english: WordVectors, other: WordVectors, parallel: Parallel, mapping: Mapping
) -> WordVectors:
    """Both vocabularies as one. English words keep their idf; the others' is from the parallel text."""
    dimensions = english.table.shape[1]
    if other.table.shape[1] != dimensions:
        raise InputError(
            f"The English vectors have {dimensions} dimensions and the others {other.table.shape[1]}. "
            "They must match."
        )
    pairs = [
        (english.rows[translation], other.rows[word])
        for word, translation in parallel.dictionary.items()
        if word in other.rows and translation in english.rows
    ]
    if len(pairs) < dimensions:
        raise InputError(
            f"The parallel text gives {len(pairs)} pairs of words that have vectors, and mapping needs "
            f"{dimensions}, one for each dimension. Give more text, with the English first on each line."
        )
    log.info("Mapping word vectors by %s, from %d pairs of words", mapping, len(pairs))
    first, second = (vecmap if mapping == "vecmap" else proc_b)(english.table, other.table, np.array(pairs))
    own = [row for row, word in enumerate(other.words) if word not in english.rows]
    return WordVectors(
        english.words + [other.words[row] for row in own],
        np.vstack([first, second[own]]),
        np.append(english.idf, weighted(other, parallel.other).idf[own]),
    )
