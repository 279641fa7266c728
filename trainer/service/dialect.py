"""The dialect model's candidate, and its gate."""

from collections.abc import Iterator

import numpy as np

from ...core.dialects import REGION_OF
from ...core.retraining import Check
from ...models.dialect import load
from ...storage import traffic
from ..dialect.reference import Reference
from ..dialect.renew import renew
from .gate import LEAST_GAIN, compare, holds, mean, recalls
from .trial import Trial

# Unlike urgency, dialect keeps no features, so each of these is read again.
_MOST_POSTS = 5000
# Operators correct the dialects of one disaster, and leaning towards those costs the others a little.
_ACCURACY_MARGIN = 0.02


def build(trial: Trial) -> None:
    wishes, part = trial.settings.retrain, trial.serving.parts["dialect"]
    most = min(wishes.most_posts, _MOST_POSTS)
    texts = [post.text[:1000] for post in trial.corrections.others(traffic.in_dialect(trial.database), most)]
    taught = [(label.text, str(label.dialect)) for label in trial.corrections.taught]
    renewal = renew(part, load(part, trial.encoders), taught, texts, trial.part)
    trial.counts.update(
        corrections=renewal.corrections, traffic=len(texts), pseudo_labels=renewal.pseudo_labels
    )


def judge(trial: Trial) -> Iterator[Check]:
    models = [load(bundle.parts["dialect"], trial.encoders) for bundle in (trial.serving, trial.candidate)]
    aside = trial.corrections.aside
    texts, truth = [label.text for label in aside], np.array([label.dialect for label in aside])
    before, after = (truth == [guess.country for guess in model.guess(texts)] for model in models)
    yield compare("right country on corrections", mean(before), mean(after), len(aside), LEAST_GAIN)

    reference = Reference.read(trial.base, "gate")
    trial.counts["reference"] = len(reference.truth)
    right = [reference.guesses(update) == reference.truth for update in (None, *(m.update for m in models))]
    yield holds("reference accuracy", map(mean, right), len(reference.truth), _ACCURACY_MARGIN)
    regions = [REGION_OF[reference.spec.country.labels[index]] for index in reference.truth]
    yield from recalls(regions, right, trial.settings.retrain.margin)
