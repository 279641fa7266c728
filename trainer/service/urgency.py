"""The urgency model's candidate, and its gate."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from msgspec import structs

from ...core.assessment import URGENT_LEVEL, Assessment
from ...core.errors import ModelError
from ...core.incident import Label
from ...core.retraining import Check
from ...models.bundle import read_json, seal, write_json
from ...models.promoted import copy_part
from ...models.urgency.cleaning import clean
from ...models.urgency.ensemble import Ensemble, as_bytes
from ...models.urgency.reader import load_linear
from ...models.urgency.spec import HEADS_FILE, SPEC_FILE, UrgencySpec
from ...storage import traffic
from ..urgency.figures import average_precision
from ..urgency.folds import split
from ..urgency.heads import save_linear
from ..urgency.labels import Example, Targets, written_examples
from ..urgency.memory import Memory
from .gate import LEAST_GAIN, compare, holds, mean, recalls
from .learning import Features, Judge, hardest, keeping_recall, learn
from .passage import let_pleas_through
from .trial import Trial

# Of the posts that left early, this many of the latest are encoded, to see which the candidate would flag.
_RECHECKED = 1000
_BATCH = 256
_WRITTEN_PLEAS = 300
# With fewer of either class, the corrections cannot show which model ranks better.
_LEAST_OF_EACH = 5
# On HumAID true corrections risked under 2 points of the calm posts, and flipped ones over 4.
_PRECISION_MARGIN, _CALM_MARGIN = 0.02, 0.025


def build(trial: Trial) -> None:
    """Always from the base, so a correction that was undone, or whose post is gone, leaves no trace."""
    base, part = _judge(trial.base), trial.part
    if not any(voter.kind == "encoder" for voter in base.spec.voters):
        raise ModelError("This bundle has no encoder member, which is the one that retraining changes.")
    copy_part(trial.base, part)
    write_json(part / SPEC_FILE, structs.replace(base.spec, exits=()))
    whole = Ensemble(part, trial.encoders)  # with no exits, so a post that left early gets its features
    remembered = hardest(base.heads, Memory.load(trial.base, "training"))
    taught = _encoded(whole, trial.corrections.taught, remembered.features.shape[1])
    pool = _pool(trial, remembered.features.shape[1])

    heads, pseudo_labels = learn(base.heads, remembered, taught, pool)
    save_linear(part / HEADS_FILE, heads)
    spec = keeping_recall(base, heads, Memory.load(trial.base, "calibration"))
    texts = [label.text for label in trial.corrections.taught if _urgent(label)]
    texts += [
        post.text for post in trial.corrections.others(traffic.settled_early(trial.database), _RECHECKED)
    ]
    spec, rescued = let_pleas_through(part, spec, whole.reader.encoder, texts, trial.scratch / "survey")
    write_json(part / SPEC_FILE, spec)
    seal(part)
    trial.counts.update(
        remembered=len(remembered.features),
        traffic=len(pool),
        pseudo_labels=pseudo_labels,
        let_through=rescued,
    )


def judge(trial: Trial) -> Iterator[Check]:
    """The corrections show a gain, and may be wrong. The bundle's own labels then show the harm."""
    parts, margin = (trial.base, trial.serving.parts["urgency"], trial.part), trial.settings.retrain.margin
    served = [Ensemble(part, trial.encoders) for part in parts]
    yield from _on_corrections(trial.corrections.aside, served[1:])

    reference = Memory.load(trial.base, "reference")
    urgent, verdicts = reference.targets.urgent, [_judge(part).verdicts(reference) for part in parts]
    trial.counts["reference"] = len(urgent)
    precisions = (average_precision(urgent, each.urgency) for each in verdicts)
    yield holds("reference average precision", precisions, len(urgent), _PRECISION_MARGIN)
    calm = (mean(~each.urgent[~urgent]) for each in verdicts)
    yield holds("reference calm posts unflagged", calm, int((~urgent).sum()), _CALM_MARGIN)
    languages = np.array(reference.languages)[urgent].tolist()
    yield from recalls(languages, [each.urgent[urgent] for each in verdicts], margin)

    # The reference has features and no text, so it cannot show what shortcuts that were taught anew forgot.
    if trial.counts["let_through"]:
        pleas = [example.text for example in split(written_examples()).reference if example.urgent]
        pleas = random.Random(0).sample(pleas, _WRITTEN_PLEAS)
        found = (mean(np.array([said.urgent for said in _assessed(model, pleas)])) for model in served)
        yield holds("written pleas, through the shortcuts", found, len(pleas), margin)


def _on_corrections(aside: Sequence[Label], served: Sequence[Ensemble]) -> Iterator[Check]:
    """The Brier score is fair to both though the review view picks by the serving model's score.

    A score that only hedges can win it on careless labels, so the ranking must be no worse either.
    """
    texts, truth = [label.text for label in aside], np.array(list(map(_urgent, aside)))
    scores = [np.array([said.urgency for said in _assessed(model, texts)]) for model in served]
    before, after = (mean(1 - (each - truth) ** 2) for each in scores)
    yield compare("1 - Brier score on corrections", before, after, len(aside), LEAST_GAIN)
    if _LEAST_OF_EACH <= truth.sum() <= len(aside) - _LEAST_OF_EACH:
        before, after = (average_precision(truth, each) for each in scores)
        yield compare("average precision on corrections", before, after, len(aside), -LEAST_GAIN)


def _judge(part: Path) -> Judge:
    return Judge(read_json(part / SPEC_FILE, UrgencySpec), load_linear(part / HEADS_FILE))


def _urgent(label: Label) -> bool:
    return (label.level or 0) >= URGENT_LEVEL


def _batches(texts: Sequence[str]) -> Iterator[tuple[Sequence[str], list[str]]]:
    for at in range(0, len(texts), _BATCH):
        yield texts[at : at + _BATCH], list(map(clean, texts[at : at + _BATCH]))


def _assessed(model: Ensemble, texts: Sequence[str]) -> list[Assessment]:
    return cast(list[Assessment], [said for batch in _batches(texts) for said in model.assess(*batch)])


def _encoded(model: Ensemble, labels: Sequence[Label], width: int) -> Memory:
    scores = [model.score(*batch) for batch in _batches([label.text for label in labels])]
    examples = [Example(text="", levels=(label.level or 0,), needs=label.needs) for label in labels]
    return Memory(
        np.concatenate([np.empty((0, width), np.int8), *(as_bytes(some.features) for some in scores)]),
        np.concatenate([np.empty((0, len(model.spec.voters)), np.float32), *(some.odds for some in scores)]),
        Targets.of(examples),
        np.ones(len(labels), np.float32),
        [label.lang for label in labels],
    )


def _pool(trial: Trial, width: int) -> Features:
    wishes = trial.settings.retrain
    stored = traffic.with_features(trial.database, trial.serving.feature_space)
    posts = trial.corrections.others(stored, wishes.most_posts if wishes.pseudo_labels else 0)
    return np.frombuffer(b"".join(post.features or b"" for post in posts), np.int8).reshape(-1, width)
