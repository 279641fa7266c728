"""The lexical member: a linear model on the encoder's own word pieces and their pairs, hashed."""

from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from ..bundle import read_arrays
from ..encoder.tokens import Ints, Tokens
from .outputs import Floats

BITS = 19
WEIGHTS_FILE = "lexical.safetensors"
_CUES = 3


def buckets(tokens: Tokens) -> Ints:
    """For each token, two rows of buckets: its own, and that of the pair which it ends."""
    ids = tokens.ids.astype(np.uint64)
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
        sums = np.add.reduceat(self.weights[buckets(tokens)].sum(0), tokens.starts)
        return np.asarray(sums / np.sqrt(tokens.lengths) + self.bias, np.float32)

    def cues(self, tokenizer: Tokenizer, texts: list[str]) -> list[tuple[str, ...]]:
        """The words of each text that weigh most towards urgent, in the order written."""
        found = []
        for text, encoding in zip(texts, tokenizer.encode_batch(texts), strict=True):
            ids = np.array(encoding.ids)
            own, pair = self.weights[buckets(Tokens(ids, ids, ids))]
            words: dict[int, float] = {}
            for word, weight in zip(
                encoding.word_ids, (own + (pair + np.roll(pair, -1)) / 2).tolist(), strict=True
            ):
                if word is not None:
                    words[word] = words.get(word, 0) + weight
            heaviest = [
                word
                for word in sorted(words, key=words.__getitem__, reverse=True)[: 2 * _CUES]
                if words[word] > 0
            ]
            spelt = {text[slice(*encoding.word_to_chars(word) or (0, 0))]: word for word in heaviest}
            # Not a stray letter, a mark of punctuation or a masked phone number.
            cues = [cue for cue in spelt if (len(cue) > 2 or not cue.isascii()) and cue[:1].isalpha()][:_CUES]
            found.append(tuple(sorted(cues, key=spelt.__getitem__)))
        return found
