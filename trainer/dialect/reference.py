"""The reference set: held-out training rows, kept in a bundle to judge updates by. It holds no text.

A row is its country, the vote's scores from members that had not seen it, and which common words it has,
hashed and in no order. The rare words, which would tell whose post it was, are left out.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import sparse

from ...models.bundle import read_arrays, read_json, write_arrays
from ...models.dialect.members import Batch
from ...models.dialect.model import WORDS, pick
from ...models.dialect.spec import MODEL_FILE, REFERENCE_FILE, ModelSpec
from ...models.dialect.text import NORMALISERS
from ...models.ngrams import Floats, Integers, Rows
from .examples import Strings

_ROWS = 6000
_COMMON = 10  # texts


def write_reference(part: Path, texts: Strings, truth: Integers, logs: Floats, corpus: Strings) -> None:
    seen = WORDS.tfidf.rows(list(map(NORMALISERS[WORDS.normaliser], corpus))).columns
    common = np.bincount(seen, minlength=WORDS.tfidf.width) >= _COMMON
    rows = np.random.default_rng(0).permutation(len(texts))[:_ROWS]
    words = Batch(texts[rows].tolist()).rows(WORDS).matrix() @ sparse.diags(common.astype(np.float32))
    words.eliminate_zeros()
    words.sort_indices()
    arrays = {
        "truth": truth[rows].astype(np.uint8),
        "logs": (logs - logs.max(1, keepdims=True))[rows].astype(np.float16),
        "starts": words.indptr.astype(np.int32),
        "columns": words.indices.astype(np.uint16),
        "values": words.data.astype(np.float16),
    }
    write_arrays(part / REFERENCE_FILE, arrays)


@dataclass(frozen=True)
class Reference:
    spec: ModelSpec
    truth: Integers
    """Indices into `spec.country.labels`."""
    logs: Floats
    words: Rows

    @classmethod
    def read(cls, part: Path, half: Literal["rounds", "gate"]) -> "Reference":
        """The rounds of self-training choose on one half, so only the other can judge their result."""
        arrays, own = read_arrays(part / REFERENCE_FILE), slice(half == "gate", None, 2)
        stored = Rows(
            arrays["starts"], arrays["columns"], arrays["values"].astype(np.float32), WORDS.tfidf.width
        )
        words = stored.matrix()[own]
        return cls(
            read_json(part / MODEL_FILE, ModelSpec),
            arrays["truth"][own].astype(np.int64),
            arrays["logs"][own].astype(np.float32),
            Rows(words.indptr, words.indices, words.data, stored.width),
        )

    def updated(self, update: Floats | None) -> Floats:
        return self.logs if update is None else self.logs + self.words.matrix() @ update

    def guesses(self, update: Floats | None) -> Integers:
        """What the model answers with an update, such as `DialectModel.update`."""
        return pick(self.spec.country.labels, self.spec.favour, self.updated(update)).countries
