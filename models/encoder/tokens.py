"""Texts as token ids, laid end to end with no padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

Ints = NDArray[np.int64]


def spans(starts: Ints, lengths: Ints) -> Ints:
    """`range(start, start + length)` for each pair, joined."""
    return np.asarray(np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum()))


@dataclass(frozen=True)
class Tokens:
    """Windows of token ids. Every text has at least one, with an opening and a closing token."""

    ids: Ints
    lengths: Ints
    owners: Ints
    """The index of the text that each window is from."""

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        return np.asarray(self.lengths.cumsum() - self.lengths)

    def take(self, windows: Ints) -> Self:
        lengths = self.lengths[windows]
        return type(self)(self.ids[spans(self.starts[windows], lengths)], lengths, self.owners[windows])

    def firsts(self) -> Self:
        """Each text's first window."""
        return self.take(np.unique(self.owners, return_index=True)[1])

    def shortest_first(self) -> Self:
        """The order in which the encoder is fastest: windows of one length share an attention call."""
        return self.take(self.lengths.argsort(kind="stable"))


def tokenize(tokenizer: Tokenizer, texts: Sequence[str], window: int) -> Tokens:
    """Windows of at most `window` tokens, in the order of the texts, that cover each text to its end."""
    rows = [encoding.ids for encoding in tokenizer.encode_batch_fast(list(texts))]
    owners = np.arange(len(rows))
    if rows and max(map(len, rows)) > window:
        cut = [_windows(row, window) if len(row) > window else [row] for row in rows]
        owners = owners.repeat([len(windows) for windows in cut])
        rows = list(chain.from_iterable(cut))
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    return Tokens(np.fromiter(chain.from_iterable(rows), np.int64, lengths.sum()), lengths, owners)


def _windows(row: list[int], window: int) -> list[list[int]]:
    opening, *body, closing = row
    size = window - 2
    last = len(body) - size
    # They overlap by a third, so that no sentence of ordinary length is only ever seen in halves.
    return [[opening, *body[at : at + size], closing] for at in (*range(0, last, size * 2 // 3), last)]
