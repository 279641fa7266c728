"""A seed dictionary from parallel text, by the alignment model of fast_align (Dyer et al. 2013).

That is IBM Model 2 with a prior that favours the diagonal, at fast_align's default settings.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

from ....models.encoder.tokens import Ints, spans

_ROUNDS, _TENSION, _NULL, _SPARSITY = 5, 4.0, 0.08, 0.01
# A pair costs the product of its lengths.
_LONGEST, _CHUNK = 100, 10_000


@dataclass(frozen=True)
class _Side:
    words: list[str]
    ids: Ints
    lengths: Ints

    @classmethod
    def of(cls, sentences: Sequence[list[str]]) -> "_Side":
        index: dict[str, int] = {}
        ids = [index.setdefault(word, len(index)) for word in chain.from_iterable(sentences)]
        return cls(list(index), np.array(ids), np.array([len(sentence) for sentence in sentences]))


@dataclass(frozen=True)
class _Choices:
    """For each target token of some sentences, a run of cells: no source token, then each one."""

    slots: NDArray[np.int32]
    """Each cell's pair of words, as an index into `pairs`."""
    pairs: Ints
    prior: NDArray[np.float32]
    widths: Ints

    @classmethod
    def of(cls, source: _Side, target: _Side, sentences: Ints) -> "_Choices":
        n, m = source.lengths[sentences], target.lengths[sentences]
        n_starts, m_starts = ((side.lengths.cumsum() - side.lengths)[sentences] for side in (source, target))
        widths = n.repeat(m) + 1
        place = spans(np.zeros_like(widths), widths)
        along = (spans(np.ones_like(m), m) / m.repeat(m)).repeat(widths)
        near = np.exp(-_TENSION * np.abs(place / (widths - 1).repeat(widths) - along)) * (place > 0)
        near /= np.add.reduceat(near, widths.cumsum() - widths).repeat(widths)
        words = np.where(place, source.ids[n_starts.repeat(m).repeat(widths) + place - 1] + 1, 0)
        keys = words * len(target.words) + target.ids[spans(m_starts, m)].repeat(widths)
        pairs, slots = np.unique(keys, return_inverse=True)
        prior = np.where(place, (1 - _NULL) * near, _NULL)
        return cls(slots.astype(np.int32), pairs, prior.astype(np.float32), widths)

    def chances(self, translation: NDArray[np.float64]) -> NDArray[np.float64]:
        scores = translation[self.slots] * self.prior
        return scores / np.add.reduceat(scores, self.widths.cumsum() - self.widths).repeat(self.widths)

    def best(self, translation: NDArray[np.float64]) -> Ints:
        """Each target token's place in its source sentence, or -1."""
        chances, starts = self.chances(translation), self.widths.cumsum() - self.widths
        tops = np.flatnonzero(chances == np.maximum.reduceat(chances, starts).repeat(self.widths))
        return np.asarray(tops[tops.searchsorted(starts)] - starts - 1)


def _align(source: _Side, target: _Side) -> Ints:
    """For each target token, the source token that it translates, or -1."""
    sentences = np.arange(len(source.lengths))
    chunks = [_Choices.of(source, target, sentences[at : at + _CHUNK]) for at in sentences[::_CHUNK]]
    pairs = np.unique(np.concatenate([chunk.pairs for chunk in chunks]))
    places, given = [pairs.searchsorted(chunk.pairs) for chunk in chunks], pairs // len(target.words)
    translation = np.ones(len(pairs))
    for _ in range(_ROUNDS):
        counts = np.full(len(pairs), _SPARSITY)
        for chunk, at in zip(chunks, places, strict=True):
            counts[at] += np.bincount(chunk.slots, chunk.chances(translation[at]))
        translation = np.exp(digamma(counts) - digamma(np.bincount(given, counts))[given])
    best = np.concatenate([chunk.best(translation[at]) for chunk, at in zip(chunks, places, strict=True)])
    return np.where(best < 0, -1, best + (source.lengths.cumsum() - source.lengths).repeat(target.lengths))


def seed_dictionary(parallel: Sequence[tuple[str, str]]) -> dict[str, str]:
    """For each word of the second language, the one most often aligned with it in both directions."""
    split = [(first.split(), second.split()) for first, second in parallel]
    split = [pair for pair in split if all(0 < len(side) <= _LONGEST for side in pair)]
    if not split:
        return {}
    english, other = (_Side.of(sentences) for sentences in zip(*split, strict=True))
    forward, backward = _align(english, other), _align(other, english)
    both = (forward >= 0) & (backward[forward] == np.arange(len(forward)))
    links = Counter(zip(other.ids[both].tolist(), english.ids[forward[both]].tolist(), strict=True))
    dictionary: dict[str, str] = {}
    for (word, translation), times in links.most_common():
        # A rare word is aligned with whatever is left over, so a link that is seen once is mostly wrong.
        if times > 1:
            dictionary.setdefault(other.words[word], english.words[translation])
    return dictionary
