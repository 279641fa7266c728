"""What the trainer service calls: a better dialect model from corrections and traffic, with no corpus.

The members stay as they are, so nothing that they learnt is forgotten. What is learnt is an update: a
weight for each word and country, which is added to their vote.
"""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import optimize, special

from ...models.bundle import seal, write_arrays
from ...models.dialect import DialectModel
from ...models.dialect.members import Batch
from ...models.dialect.model import WORDS, pick
from ...models.dialect.spec import UPDATE_FILE
from ...models.ngrams import Floats
from .choosing import macro_f1
from .examples import Examples, cleaned
from .learners import Reals
from .reference import Reference
from .selftrain import PSEUDO, Round, self_train

CORRECTION = "corrections"
_PSEUDO_WEIGHT = 0.1
# The spread of the prior on each weight. A few corrections that share a word are enough to move the answer.
_SPREAD = 1.5
_BATCH = 512


class _Votes:
    """The members' vote on each text, asked for once."""

    def __init__(self, model: DialectModel) -> None:
        self.model = model
        self.known: dict[str, Floats] = {}

    def __call__(self, texts: Sequence[str]) -> Floats:
        vote, new = self.model.spec.country, [text for text in texts if text not in self.known]
        for at in range(0, len(new), _BATCH):
            some = new[at : at + _BATCH]
            self.known.update(zip(some, self.model.voted(vote, Batch(some)), strict=True))
        return np.array([self.known[text] for text in texts], np.float32).reshape(-1, len(vote.labels))


def _fit(votes: _Votes, examples: Examples, start: Floats | None) -> Floats:
    """Logistic regression on top of the vote, held close to `start`."""
    labels, texts = votes.model.spec.country.labels, examples.texts.tolist()
    update = np.zeros((WORDS.tfidf.width, len(labels)), np.float32) if start is None else start.copy()
    words = Batch(texts).rows(WORDS).matrix()
    if not words.nnz:
        return update
    columns = np.unique(words.indices)
    base, words = votes(texts) + words @ update, words[:, columns]
    truth = np.eye(len(labels))[examples.indices(labels)]
    weights = np.where(examples.sources == PSEUDO, _PSEUDO_WEIGHT, 1)[:, None]

    def loss(change: Reals) -> tuple[float, Reals]:
        logs = special.log_softmax(base + words @ change.reshape(len(columns), -1), 1)
        slope = (words.T @ (weights * (np.exp(logs) - truth))).ravel() + change / _SPREAD**2
        return -(weights * truth * logs).sum() + change @ change / (2 * _SPREAD**2), slope

    nothing = np.zeros(len(columns) * len(labels))
    best = optimize.minimize(loss, nothing, jac=True, method="L-BFGS-B", options={"maxiter": 50, "maxcor": 5})
    update[columns] += best.x.reshape(len(columns), -1)
    return update


@dataclass(frozen=True)
class Renewal:
    corrections: int
    """How many were learnt from, once repeats and contradictions were dropped."""
    pseudo_labels: int
    """How many the candidate learnt from: none, if no round beat the corrections alone."""


def renew(
    part: Path,
    model: DialectModel,
    corrections: Sequence[tuple[str, str]],
    unlabelled: Sequence[str],
    into: Path,
    parts: int = 5,
) -> Renewal:
    """Write a sealed candidate into the new folder `into`. Whether it goes live is the caller's to judge.

    `model` is `part`, loaded. A correction is a text and an ISO country code; one with a country that the
    model lacks is passed over. `unlabelled` are distinct Arabic texts, and each costs what serving it did.
    Judge the candidate on corrections kept from here, and on `Reference.read(part, "gate")`.
    """
    spec, votes, reference = model.spec, _Votes(model), Reference.read(part, "rounds")
    labels = spec.country.labels
    known = [(text, country) for text, country in corrections if country in labels]
    examples = Examples.of([text for text, _ in known], [country for _, country in known], CORRECTION)
    examples = cleaned(examples, ["shared", "repeats"])

    def judge(update: Floats) -> float:
        return macro_f1(reference.truth, reference.guesses(update))

    def scores(update: Floats, texts: Sequence[str]) -> Floats:
        return votes(texts) + Batch(texts).rows(WORDS).dot(update)

    # Corrections that retention has since removed live on in the serving update.
    first = _fit(votes, _unlearnt(examples, model, votes), model.update)
    rounds = self_train(
        first,
        unlabelled,
        labels,
        parts=min(parts, len(unlabelled)) or 1,
        scores=scores,
        fit=lambda pseudo, start: _fit(votes, pseudo if start is not None else examples + pseudo, start),
        judge=judge,
    )
    best = max([Round(first, judge(first), True, 0), *rounds], key=lambda each: each.score)

    shutil.copytree(part, into, copy_function=shutil.copyfile)
    columns = np.flatnonzero(np.abs(best.model).max(1) > 1e-3)
    update = {"columns": columns.astype(np.uint16), "weights": best.model[columns].astype(np.float16)}
    write_arrays(into / UPDATE_FILE, update)
    seal(into)
    return Renewal(len(examples), best.pseudo_labels)


def _unlearnt(examples: Examples, model: DialectModel, votes: _Votes) -> Examples:
    """Without the corrections that the serving update already obeys, or each night would count them again."""
    if model.update is None or not len(examples):
        return examples
    labels, texts = model.spec.country.labels, examples.texts.tolist()
    logs = votes(texts) + Batch(texts).rows(WORDS).dot(model.update)
    return examples[pick(labels, model.spec.favour, logs).countries != examples.indices(labels)]
