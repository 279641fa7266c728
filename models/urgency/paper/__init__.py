"""The members of Kayi et al. (2020): a classifier, or a majority of three, on frozen features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ....core.errors import ModelError
from ...bundle import read_arrays, read_json
from ...encoder.engine import Encoders
from ..outputs import ABSTAIN, Floats
from .classifiers import Classifier, Inputs, majority
from .contextual import Contextual
from .preprocessing import CLEANERS, language_of
from .spec import FORMAT, SPEC_FILE, MemberSpec, classifier_file
from .vectors import WordVectors


@dataclass(frozen=True)
class PaperMember:
    spec: MemberSpec
    features: Callable[[Sequence[str]], Inputs]
    classifiers: Sequence[Classifier]

    def logits(self, texts: Sequence[str]) -> Floats:
        languages, cleaner = self.spec.votes_on, CLEANERS[self.spec.cleaning]
        logits = np.full(len(texts), ABSTAIN, np.float32)
        read = [index for index, text in enumerate(texts) if not languages or language_of(text) in languages]
        if read:
            logits[read] = majority(
                self.classifiers, self.features([cleaner(texts[index]) for index in read])
            )
        return logits


def load(folder: Path, encoders: Encoders) -> PaperMember:
    spec = read_json(folder / SPEC_FILE, MemberSpec)
    if spec.format > FORMAT:
        raise ModelError(f"{folder} is in member format {spec.format}; upgrade Tocsin to use it.")
    arrays = [read_arrays(folder / classifier_file(index)) for index in range(spec.count)]
    features = Contextual(spec.encoder, encoders) if spec.encoder else WordVectors.load(folder)
    return PaperMember(spec, features, [Classifier(spec.classifier, one) for one in arrays])
