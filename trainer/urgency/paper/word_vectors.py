"""Word vectors of one language: read from a published file, or trained by fastText."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ....core.errors import InputError, SettingsError
from ....models.bundle import Arrays
from ....models.urgency.outputs import Floats
from ....models.urgency.paper.vectors import WordVectors
from .cache import cached, digest

log = logging.getLogger(__name__)

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
# In less text than this, a word seen once is kept: its letters alone give it a vector.
_AMPLE_WORDS = 500_000
# fastText's five epochs leave the vectors of a small text all alike. So many words must pass.
_LEAST_READ = 4_000_000


def _gensim() -> Any:
    try:
        import gensim
    except ImportError:
        raise SettingsError(
            "Word vectors need gensim. Install Tocsin's `paper` extra: pip install '.[paper]'."
        ) from None
    logging.getLogger("gensim").setLevel(logging.ERROR)  # it reports each step, and quotes words of the posts
    return gensim


def _vectors(words: list[str], table: Floats) -> WordVectors:
    """At the precision of a bundle, so that a classifier learns from what it will be served."""
    return WordVectors(words, table.astype(np.float16).astype(np.float32), np.ones(len(words), np.float32))


def weighted(vectors: WordVectors, cleaned: Sequence[str]) -> WordVectors:
    """With each word's idf among these texts."""
    counts = Counter(word for text in cleaned for word in set(text.split()))
    found = np.array([counts[word] for word in vectors.words])
    return replace(vectors, idf=(1 + np.log((1 + len(cleaned)) / (1 + found))).astype(np.float32))


def read_vectors(path: Path, limit: int) -> WordVectors:
    """fastText's `.vec` or `.bin`, or word2vec's text or binary. Of a word's spellings, the first counts."""
    gensim = _gensim()
    try:
        with gensim.utils.open(path.resolve(), "rb") as file:
            magic = file.read(4)
        if magic == _FASTTEXT_MAGIC:
            found = gensim.models.fasttext.load_facebook_vectors(str(path.resolve()))
        else:
            found = gensim.models.KeyedVectors.load_word2vec_format(
                path.resolve(), binary=".bin" in path.suffixes, limit=limit, unicode_errors="replace"
            )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (EOFError, ValueError, AssertionError, NotImplementedError):
        raise InputError(
            f"{path} is not a whole fastText or word2vec file. Such a file begins with the number of words "
            "and of dimensions, and a binary one has .bin in its name."
        ) from None
    rows: dict[str, int] = {}
    for row, word in enumerate(found.index_to_key[:limit]):
        if word:
            rows.setdefault(word.lower(), row)
    vectors = _vectors(list(rows), found.vectors[list(rows.values())])
    if not rows or not np.isfinite(vectors.table).all():
        raise InputError(f"{path} has no vectors, or has a value that is not a number.")
    return vectors


def train_vectors(cleaned: Sequence[str], dimensions: int, epochs: int | None, cache: Path) -> WordVectors:
    """fastText's skip-gram (Bojanowski et al. 2017), on one thread, to come out the same each time."""
    sentences = [text.split() for text in cleaned]
    if not (count := sum(map(len, sentences))):
        raise InputError("There is no text to train word vectors on.")
    epochs = epochs or min(50, max(5, _LEAST_READ // count))

    def train() -> Arrays:
        log.info("Training word vectors on %d words", count)
        trained = _gensim().models.FastText(
            sentences,
            sg=1,
            vector_size=dimensions,
            epochs=epochs,
            alpha=0.05,
            min_count=1 if count < _AMPLE_WORDS else 2,
            bucket=min(count, 2_000_000),
            workers=1,
        )
        words = np.frombuffer(" ".join(trained.wv.index_to_key).encode(), np.uint8)
        return {"words": words, "table": trained.wv.vectors.astype(np.float16)}

    arrays = cached(cache / f"vectors-{digest(cleaned, dimensions, epochs)}.safetensors", train)
    return _vectors(arrays["words"].tobytes().decode().split(" "), arrays["table"])
