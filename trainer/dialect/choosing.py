"""Choosing a vote's members and weights, from their scores on held-out texts."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from msgspec import structs
from scipy import optimize, special, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import f1_score

from ...models.dialect.spec import Method, Vote
from ...models.dialect.votes import log_shares
from ...models.ngrams import Floats, Integers
from .examples import Mask, Strings
from .learners import Reals

_RANDOM_TRIES, _GUIDED_TRIES = 10, 40
# Bayesian optimisation is dear, so it gets only the subsets that do best without weights.
_BAYESIAN_SUBSETS = 3


def macro_f1(truth: Integers | Strings, guesses: Integers | Strings) -> float:
    """The mean over the labels in `truth`."""
    return float(f1_score(truth, guesses, labels=np.unique(truth), average="macro", zero_division=0))


@dataclass(frozen=True)
class Trial:
    """What some members said of texts that none of them trained on."""

    labels: list[str]
    scores: dict[str, Floats]
    truth: Integers
    prior: Reals
    """Each label's share of the texts to come."""

    def rows(self, rows: Mask) -> Self:
        return replace(self, scores={n: s[rows] for n, s in self.scores.items()}, truth=self.truth[rows])

    def logs(self, vote: Vote) -> Floats:
        return log_shares(vote, np.stack([self.scores[name] for name in vote.members]))

    def f1(self, vote: Vote) -> float:
        return macro_f1(self.truth, self.logs(vote).argmax(1))


def _stack(trial: Trial, members: Sequence[str]) -> tuple[list[float], float]:
    """The members' weights and the log-prior's that make the truth likeliest.

    Held-out texts may lack a label, or have too much of it, so no label gets a weight of its own.
    """
    present, truth, counts = np.unique(trial.truth, return_inverse=True, return_counts=True)
    columns = [trial.scores[name][:, present] for name in members]
    terms = np.stack([*columns, np.broadcast_to(np.log(counts), columns[0].shape)]).astype(np.float64)
    terms -= terms.mean(2, keepdims=True)
    spread = terms.std((1, 2)) + 1e-9
    terms /= spread[:, None, None]
    right = terms[:, np.arange(len(truth)), truth].mean(1)
    # A slight pull to zero keeps the weights finite when a member is never wrong.
    pull = 0.5 / len(truth)

    def loss(weights: Reals) -> tuple[float, Reals]:
        logs = np.tensordot(weights, terms, 1)
        slope = np.tensordot(terms, special.softmax(logs, 1), 2) / len(truth) - right + 2 * pull * weights
        return special.logsumexp(logs, 1).mean() - weights @ right + pull * weights @ weights, slope

    bounds = [(1e-3, None)] * len(members) + [(0, 2 * spread[-1])]
    *weights, prior = (
        optimize.minimize(loss, np.full(len(terms), 0.3), jac=True, bounds=bounds).x / spread
    ).tolist()
    return weights, prior if len(set(counts)) > 1 else 1.0


def bayesian_maximum(function: Callable[[Reals], float], size: int) -> Reals:
    """The best point found in the unit cube, by a Gaussian process and expected improvement."""
    random = np.random.default_rng(0)
    tried = [np.ones(size), *random.random((_RANDOM_TRIES, size))]
    found = [function(point) for point in tried]
    process = GaussianProcessRegressor(
        Matern(0.3 * size**0.5, nu=2.5), alpha=1e-2, optimizer=None, normalize_y=True
    )
    for _ in range(_GUIDED_TRIES):
        candidates = random.random((500, size))
        mean, spread = process.fit(tried, found).predict(candidates, return_std=True)
        gain = (mean - max(found)) / (spread + 1e-12)
        tried.append(candidates[(spread * (gain * stats.norm.cdf(gain) + stats.norm.pdf(gain))).argmax()])
        found.append(function(tried[-1]))
    return tried[int(np.argmax(found))]


def choose(
    trial: Trial, method: Method, *, search: bool, manual: dict[str, float], temper: bool = True
) -> Vote:
    """With `search`, the subset of members with the best macro-F1; else all of them.

    `manual` weights count in the `manual` vote. A member without one has its rank by macro-F1.
    `temper` scales each member's scores to its true confidence, as an SVM's need before a soft vote.
    """
    names = list(trial.scores)
    soft = temper and method in ("soft", "manual", "bayesian")
    scales = {name: _stack(trial, [name])[0][0] if soft else 1.0 for name in names}
    ranks = stats.rankdata([macro_f1(trial.truth, trial.scores[name].argmax(1)) for name in names])
    given = dict(zip(names, ranks.tolist(), strict=True)) | manual

    def vote_of(members: Sequence[str]) -> Vote:
        weights, prior = [given[name] if method == "manual" else 1.0 for name in members], 0.0
        if method == "stacked":
            weights, prior = _stack(trial, members)
        return Vote(
            method=method,
            labels=trial.labels,
            members=list(members),
            weights=weights,
            scales=[scales[name] for name in members],
            offsets=(prior * np.log(trial.prior)).tolist(),
        )

    def optimised(vote: Vote) -> Vote:
        def weighted(weights: Reals) -> Vote:
            return structs.replace(vote, weights=weights.tolist())

        return weighted(bayesian_maximum(lambda weights: trial.f1(weighted(weights)), len(vote.members)))

    sizes = range(1, len(names) + 1) if search else [len(names)]
    votes = [vote_of(members) for size in sizes for members in itertools.combinations(names, size)]
    if method == "bayesian":
        best = sorted(votes[:-1], key=trial.f1, reverse=True)[:_BAYESIAN_SUBSETS]
        votes = [optimised(vote) for vote in (*best, votes[-1])]
    return max(votes, key=trial.f1)
