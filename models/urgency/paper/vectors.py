"""Word vectors, and texts as their rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from ...bundle import read_arrays, read_json, write_arrays, write_json
from ...encoder.tokens import Ints, spans
from ..outputs import Floats

WINDOW = 32
"""The words that the CNN reads at once."""
_STRIDE = 20
_WORDS_FILE, _ARRAYS_FILE = "words.json", "vectors.safetensors"


@dataclass(frozen=True)
class Words:
    """Texts, each as the rows of `table` for the words of it that have a vector."""

    table: Floats
    idf: Floats
    ids: Ints
    lengths: Ints

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def starts(self) -> Ints:
        return np.asarray(self.lengths.cumsum() - self.lengths)

    def __getitem__(self, texts: Ints) -> "Words":
        lengths = self.lengths[texts]
        return Words(self.table, self.idf, self.ids[spans(self.starts[texts], lengths)], lengths)

    def means(self) -> Floats:
        """Each text's vectors, averaged by idf."""
        bounds = np.append(0, self.lengths.cumsum())
        weights = csr_array((self.idf[self.ids], self.ids, bounds), shape=(len(self), len(self.table)))
        return np.asarray(weights @ self.table / np.maximum(weights.sum(1), 1e-9)[:, None], np.float32)

    def windows(self) -> tuple[Ints, Ints]:
        """Overlapping windows that cover each text, with -1 past its end; and each text's first window."""
        counts = 1 + np.maximum(0, -((WINDOW - self.lengths) // _STRIDE))
        places = (_STRIDE * spans(np.zeros_like(counts), counts))[:, None] + np.arange(WINDOW)
        inside = places < self.lengths.repeat(counts)[:, None]
        at = np.where(inside, self.starts.repeat(counts)[:, None] + places, -1)
        return np.append(self.ids, -1)[at], counts.cumsum() - counts


@dataclass(frozen=True)
class WordVectors:
    words: list[str]
    """The commonest first."""
    table: Floats
    idf: Floats

    @cached_property
    def rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def __call__(self, cleaned: Sequence[str]) -> Words:
        rows = self.rows
        known = [[rows[word] for word in text.split() if word in rows] for text in cleaned]
        lengths = np.fromiter(map(len, known), np.int64, len(known))
        return Words(self.table, self.idf, np.fromiter(chain.from_iterable(known), np.int64), lengths)

    def save(self, folder: Path) -> None:
        write_json(folder / _WORDS_FILE, self.words)
        write_arrays(folder / _ARRAYS_FILE, {"table": self.table.astype(np.float16), "idf": self.idf})

    @classmethod
    def load(cls, folder: Path) -> "WordVectors":
        arrays = read_arrays(folder / _ARRAYS_FILE)
        return cls(
            read_json(folder / _WORDS_FILE, list[str]), arrays["table"].astype(np.float32), arrays["idf"]
        )
