"""The features that the experiment compares, and the names that its tables give them."""

from dataclasses import dataclass
from pathlib import Path

from .....models.encoder.engine import Encoders
from .....models.encoder.spec import EncoderSpec
from .....models.urgency.cleaning import clean
from .....models.urgency.paper.contextual import Contextual
from .....models.urgency.paper.vectors import WordVectors
from ..cache import digest
from ..cross_lingual import read_parallel, shared_space
from ..encoded import encoded, encoder_key
from ..recipe import WORDS, InDomain, Mapping
from ..word_vectors import read_vectors, train_vectors, weighted
from .corpus import ENGLISH, Corpus
from .trials import Featured

IN_DOMAIN, GENERAL = "in-domain fastText", "general fastText"
MAPPINGS: dict[str, Mapping] = {"Proc-B": "proc-b", "VecMap": "vecmap"}
TRAINING = InDomain()


@dataclass(frozen=True)
class Resources:
    english: list[str]
    """Encoders. The first gives the pseudo-labels."""
    multilingual: list[str]
    parallel: dict[str, list[Path]]
    """By the language beside English."""
    vectors: dict[str, Path]
    """Published vectors by language. Those that are missing are trained."""

    @property
    def encoders(self) -> list[str]:
        return list(dict.fromkeys(self.english + self.multilingual))


def lightly(encoder: str) -> str:
    return f"{encoder}, light cleaning"


def mapped(mapping: str, code: str) -> str:
    return f"{mapping} {ENGLISH}-{code}"


def _word_vectors(corpus: Corpus, resources: Resources, cache: Path) -> dict[str, WordVectors]:
    labelled = corpus.texts[: len(corpus.labelled)]
    parallel = {code: read_parallel(paths) for code, paths in resources.parallel.items()}
    published = {code: read_vectors(path, WORDS) for code, path in resources.vectors.items()}
    prose = [sentence for text in parallel.values() for sentence in text.english]

    def trained(texts: list[str]) -> WordVectors:
        return train_vectors(texts, TRAINING.dimensions, TRAINING.epochs, cache)

    found = {IN_DOMAIN: weighted(trained(corpus.posts), labelled)}
    if prose or ENGLISH in published:
        found[GENERAL] = weighted(published.get(ENGLISH) or trained(prose), labelled)
    for code, text in parallel.items():
        english = weighted(published.get(ENGLISH) or trained(prose + corpus.posts), labelled)
        other = published.get(code) or trained(text.other)
        found |= {
            mapped(name, code): shared_space(english, other, text, way) for name, way in MAPPINGS.items()
        }
    return found


def featurise(corpus: Corpus, resources: Resources, encoders: Encoders, cache: Path) -> dict[str, Featured]:
    features = {
        name: Featured(vectors(corpus.texts), digest(vectors.words, vectors.table.tobytes(), corpus.texts))
        for name, vectors in _word_vectors(corpus, resources, cache).items()
    }
    light = list(map(clean, corpus.labelled))
    for name in resources.encoders:
        encoder = Contextual(EncoderSpec(name=name), encoders)
        # An English encoder takes Sinhala or Odia byte by byte, at twenty times the cost, and for no table.
        wanted = corpus.texts if name in resources.multilingual else corpus.texts[: corpus.layout.english]
        for label, texts in ((name, wanted), (lightly(name), light)):
            features[label] = Featured(encoded(encoder, texts, cache), digest(encoder_key(encoder), texts))
    return features
