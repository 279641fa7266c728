"""Hashed word and character n-gram TF-IDF, for a batch of texts at once. It holds no text.

    tfidf = TfIdf.fit(Ngrams(), texts)
    classifier.fit(tfidf.rows(texts).matrix(), labels)
    scores = tfidf.rows(new_texts).dot(classifier.coef_.T) + classifier.intercept_

Words are what lies between white space, so normalise first. Stored models depend on the hash: it must
never change.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
_Hashes = NDArray[np.uint64]

_SPACE = ord(" ")
_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
_PIECE = 1 << 14  # characters hashed at once: their arrays stay in the processor's cache


class Ngrams(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Which n-grams count. A range is inclusive, and `(0, 0)` is none."""

    words: tuple[int, int] = (1, 2)
    chars: tuple[int, int] = (2, 5)
    bits: int = 18
    """Words and characters each hash into `2**bits` buckets of their own."""
    across: bool = False
    """Whether a character n-gram may reach from one word into the next."""
    raw: bool = False
    """Give plain counts in place of TF-IDF."""


def _stir(hashes: _Hashes) -> _Hashes:
    hashes = hashes * _ODD
    return (hashes ^ (hashes >> np.uint64(32))) * _ODD


def _find(ngrams: Ngrams, texts: Sequence[str]) -> tuple[Integers, Integers, Integers]:
    """Each n-gram's text, its bucket, and the word (counted through the batch) at its middle."""
    padded = [f" {' '.join(text.split())} " for text in texts]
    codes = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), "<u4").astype(np.uint64)
    text_at = np.repeat(np.arange(len(padded)), [len(text) for text in padded])
    space = codes == _SPACE
    starts = np.flatnonzero(space[:-1] & ~space[1:]) + 1
    if not len(starts):
        return starts, starts, starts
    word_at = np.maximum(np.cumsum(np.append(space[:-1] & ~space[1:], False)) - 1, 0)
    places = (np.arange(len(codes)) - starts[word_at]).astype(np.uint64)
    words = np.add.reduceat(_stir(codes + (places << np.uint64(21))) * ~space, starts)

    found = []
    for block, (least, most), units, owner, word in (
        (0, ngrams.words, words, text_at[starts], np.arange(len(starts))),
        (1, ngrams.chars, codes, text_at, word_at),
    ):
        hashes = np.zeros_like(units)
        whole = np.ones(len(units), bool)
        for n in range(1, min(most, len(units)) + 1):
            count = len(units) - n + 1
            hashes = _stir(hashes[:count] + units[n - 1 :])
            whole = whole[:count] & (owner[:count] == owner[n - 1 :])
            if block and n > 2 and not ngrams.across:
                whole &= ~space[n - 2 : -1]
            if n >= least:
                # Spaces alone say nothing, and lie in no word.
                at = np.flatnonzero(whole & ~(space[:count] & space[n - 1 :]) if block and n < 3 else whole)
                bucket = (hashes[at] >> np.uint64(64 - ngrams.bits)).view(np.int64)
                found.append((owner[at], bucket + (block << ngrams.bits), word[at + (n - 1) // 2]))
    text, bucket, middle = (np.concatenate([starts[:0], *(part[i] for part in found)]) for i in range(3))
    return text, bucket, middle


def _pieces(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    piece = np.cumsum([len(text) + 2 for text in texts]) // _PIECE
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(piece)) + 1, len(texts)]):
        yield texts[start:stop]


def _count(ngrams: Ngrams, texts: Sequence[str]) -> tuple[Integers, Integers, Integers]:
    """Each distinct pair of text and bucket, in order, and how often it occurs."""
    text, bucket, _ = _find(ngrams, texts)
    keys, counts = np.unique(text << (ngrams.bits + 1) | bucket, return_counts=True)
    return keys >> (ngrams.bits + 1), keys & ((2 << ngrams.bits) - 1), counts


class Rows(NamedTuple):
    """A sparse matrix with a row for each text: row `i` is `starts[i]:starts[i + 1]` of the other two."""

    starts: Integers
    columns: NDArray[np.int32]
    values: Floats
    width: int

    def dot(self, weights: NDArray[Any]) -> Floats:
        """Times `weights`, of shape `(width,)` or `(width, outputs)`. A text with no n-gram gives zeros."""
        product = np.zeros((len(self.starts) - 1, *weights.shape[1:]), np.float32)
        if weights.ndim == 1:
            filled = np.flatnonzero(np.diff(self.starts))
            product[filled] = np.add.reduceat(weights[self.columns] * self.values, self.starts[filled])
        else:
            # Row by row, what is gathered stays in the cache.
            for row, (start, stop) in enumerate(pairwise(self.starts.tolist())):
                product[row] = self.values[start:stop] @ weights.take(self.columns[start:stop], axis=0)
        return product

    def sums(self) -> Floats:
        return self.dot(np.broadcast_to(np.float32(1), self.width))

    def matrix(self) -> Any:
        """As a SciPy CSR matrix, for training."""
        from scipy.sparse import csr_matrix

        return csr_matrix((self.values, self.columns, self.starts), (len(self.starts) - 1, self.width))


@dataclass(frozen=True)
class TfIdf:
    """Logarithmic counts times IDF; a text's words and its characters each have unit length."""

    ngrams: Ngrams
    column_of: NDArray[np.int32]
    """By bucket; -1 where the bucket is dropped."""
    idf: Floats
    """By column."""

    @classmethod
    def fit(cls, ngrams: Ngrams, texts: Sequence[str], min_texts: int = 0) -> Self:
        """Keep the buckets seen in at least `min_texts`. With 0, later training can learn new words."""
        buckets = np.concatenate([_count(ngrams, piece)[1].astype(np.int32) for piece in _pieces(texts)])
        seen = np.bincount(buckets, minlength=2 << ngrams.bits)
        kept = seen >= min_texts
        idf = np.log((1 + len(texts)) / (1 + seen[kept])) + 1
        return cls.restore(ngrams, {"kept": np.packbits(kept), "idf": idf.astype(np.float16)})

    def tensors(self) -> dict[str, NDArray[Any]]:
        """For safetensors. With `ngrams`, all that `restore` needs."""
        return {"kept": np.packbits(self.column_of >= 0), "idf": self.idf.astype(np.float16)}

    @classmethod
    def restore(cls, ngrams: Ngrams, tensors: Mapping[str, NDArray[Any]]) -> Self:
        kept = np.unpackbits(tensors["kept"]).astype(bool)
        column_of = np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, np.int32(-1))
        return cls(ngrams, column_of, tensors["idf"].astype(np.float32))

    @property
    def width(self) -> int:
        return len(self.idf)

    def rows(self, texts: Sequence[str]) -> Rows:
        lengths, columns, values = zip(*(self._weigh(piece) for piece in _pieces(texts)), strict=True)
        starts = np.cumsum(np.concatenate([[0], *lengths]))
        return Rows(starts, np.concatenate(columns), np.concatenate(values), self.width)

    def _weigh(self, texts: Sequence[str]) -> tuple[Integers, NDArray[np.int32], Floats]:
        text, bucket, counts = _count(self.ngrams, texts)
        columns = self.column_of[bucket]
        kept = np.flatnonzero(columns >= 0)
        text, columns = text[kept], columns[kept]
        values = counts[kept].astype(np.float32)
        if not self.ngrams.raw:
            values = (1 + np.log(values)) * self.idf[columns]
            block = 2 * text + (bucket[kept] >> self.ngrams.bits)
            values /= np.sqrt(np.bincount(block, values * values), dtype=np.float32)[block]
        return np.bincount(text, minlength=len(texts)), columns, values

    def contributions(self, texts: Sequence[str], weights: NDArray[Any]) -> list[Floats]:
        """For each text, what each word of `text.split()` adds to `rows(texts).dot(weights)`.

        `weights` has shape `(width,)`.
        """
        if not texts:
            return []
        text, bucket, word = _find(self.ngrams, texts)
        kept = self.column_of[bucket] >= 0
        keys = text[kept] * self.width + self.column_of[bucket[kept]]
        _, entry, counts = np.unique(keys, return_inverse=True, return_counts=True)
        rows = self.rows(texts)
        shares = (rows.values * weights[rows.columns] / counts)[entry]
        ends = np.cumsum([len(each.split()) for each in texts])
        return np.split(np.bincount(word[kept], shares, ends[-1]).astype(np.float32), ends[:-1])
