"""The lexical member: a linear model on the encoder's own word pieces and their pairs, hashed."""

from itertools import chain
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from ..bundle import read_arrays
from ..encoder.tokens import Ints, Tokens
from .outputs import Floats

BITS = 19
WEIGHTS_FILE = "lexical.safetensors"
_CUES = 3


def buckets(tokens: Ints) -> Ints:
    """For each token, two rows of buckets: its own, and that of the pair which it ends."""
    ids = tokens.astype(np.uint64)
    # Before a window's opening token there is always a closing one, so neighbours leave no trace.
    keys = np.stack([ids, ids | (np.roll(ids, 1) + np.uint64(1)) << np.uint64(32)])
    return np.asarray(keys * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - BITS), np.int64)


class Lexical:
    def __init__(self, weights: Floats, bias: float) -> None:
        self.weights, self.bias = weights, bias

    @classmethod
    def load(cls, folder: Path) -> "Lexical":
        arrays = read_arrays(folder / WEIGHTS_FILE)
        return cls(arrays["weights"].astype(np.float32), float(arrays["bias"]))

    def logits(self, tokens: Tokens) -> Floats:
        """For each window."""
        sums = np.add.reduceat(self.weights[buckets(tokens.ids)].sum(0), tokens.starts)
        return np.asarray(sums / np.sqrt(tokens.lengths) + self.bias, np.float32)

    def cues(self, tokenizer: Tokenizer, texts: list[str]) -> list[tuple[str, ...]]:
        """The words of each text that weigh most towards urgent, in the order written."""
        if not texts:
            return []
        encodings = tokenizer.encode_batch(texts)
        rows = [encoding.ids for encoding in encodings]
        owners = np.repeat(np.arange(len(texts)), [len(row) for row in rows])
        ids = np.fromiter(chain.from_iterable(rows), np.int64)
        own, pair = self.weights[buckets(ids)]
        # The opening and closing tokens are of no word, and come out as NaN.
        words = np.array(list(chain.from_iterable(encoding.word_ids for encoding in encodings)), np.float32)
        firsts = np.flatnonzero(np.diff(words, prepend=-1))
        weights = np.add.reduceat(own + (pair + np.roll(pair, -1)) / 2, firsts)
        order = np.argsort(-weights, kind="stable")
        order = firsts[order[(weights[order] > 0) & (words[firsts[order]] >= 0)]]
        found: list[dict[str, int]] = [{} for _ in texts]
        for owner, word in zip(owners[order].tolist(), words[order].astype(int).tolist(), strict=True):
            if len(found[owner]) < _CUES:
                cue = texts[owner][slice(*encodings[owner].word_to_chars(word) or (0, 0))]
                # Not a stray letter, a mark of punctuation or a masked phone number.
                if (len(cue) > 2 or not cue.isascii()) and cue[:1].isalpha():
                    found[owner].setdefault(cue, word)
        return [tuple(sorted(cues, key=cues.__getitem__)) for cues in found]
