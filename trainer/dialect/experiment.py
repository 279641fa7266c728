"""`tocsin experiment dialect`: Tables 4 to 6 of Gaanoun and Benelallam (2020), beside their figures.

As in the paper, the rounds and the votes are chosen on the dev set, which flatters them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from ...models.dialect.spec import Method
from ...models.dialect.votes import MAJORITY
from ...models.encoder.engine import Encoders
from ...models.ngrams import Integers
from .choosing import Trial, choose, macro_f1
from .evaluate import Cell, Table, percent
from .examples import Examples, cleaned
from .field import Entrant, check_unlabelled, entrants
from .recipe import Ensemble, MemberRecipe, Recipe
from .workshop import Workshop

_PAPER_MODELS = {"naive-bayes": 8.58, "logistic": 14.30, "boosting": 15.41, "encoder": 23.45}
_PAPER_VOTES: dict[Method, tuple[str, float, float]] = {
    "hard": ("hard", 24.15, 22.52),
    "hard-majority": ("hard, ties to the majority", 24.32, 23.26),
    "soft": ("soft", 24.01, 23.21),
    "manual": ("soft, manual weights", 25.01, 23.07),
    "bayesian": ("soft, Bayesian weights", 25.01, 23.03),
}
_PAPER_GAINS: dict[Method, tuple[str, float, float]] = {
    "hard-majority": ("BestTest", 0.63, 0.93),
    "bayesian": ("BestDev", 1.10, 1.67),
}
_PAPER_PROVINCES = 4.72
_TABLE_6_MAJORITY = (*MAJORITY, "DZ")


@dataclass(frozen=True)
class _Task:
    workshop: Workshop
    training: Examples
    dev: Examples
    unlabelled: Sequence[str]
    parts: int

    @property
    def truth(self) -> Integers:
        """A label that training lacks gets a number of its own, which no member can give."""
        labels = self.workshop.labels
        return self.dev.indices([*labels, *sorted(set(self.dev.names()) - set(labels))])

    def field(self, members: Sequence[MemberRecipe]) -> list[Entrant]:
        return [
            entrant
            for member in members
            for entrant in entrants(
                self.workshop, member, self.training, self.dev, self.unlabelled, self.parts
            )
        ]

    def f1(self, entrant: Entrant) -> float | None:
        return percent(macro_f1(self.truth, self.workshop.scores(entrant.key, self.dev.texts).argmax(1)))

    def rows(self, field: Sequence[Entrant]) -> list[tuple[Cell, ...]]:
        return [
            (
                entrant.name.replace(".", ", round "),
                entrant.round.pseudo_labels if entrant.round else None,
                ("first model" if entrant.round.from_first else "base") if entrant.round else None,
                self.f1(entrant),
            )
            for entrant in field
        ]


def _stand_ins(members: Sequence[MemberRecipe], unlabelled: int) -> str:
    encoders = {
        f"{m.encoder.name} ({m.encoder.layers or 'all'} layers) at rate {m.tuning.rate:g}"
        for m in members
        if m.kind == "encoder"
    }
    return (
        f"Here: {', '.join(sorted(encoders)) or 'no encoder'}, and {unlabelled:,} unlabelled texts. "
        "The paper: Arabic-BERT at rate 2e-05, and 6,815,470."
    )


def _votes(task: _Task, ensemble: Ensemble, field: Sequence[Entrant]) -> Iterator[Table]:
    labels, truth = task.workshop.labels, task.truth
    scores = {entrant.name: task.workshop.scores(entrant.key, task.dev.texts) for entrant in field}
    trial = Trial(labels, scores, truth, np.ones(len(labels)))
    manual = {entrant.name: entrant.recipe.weight for entrant in field if entrant.recipe.weight}
    half = np.random.default_rng(0).permutation(len(truth)) % 2 == 0
    rows: list[tuple[Cell, ...]] = []
    guesses = {}
    for method, (name, *papers) in _PAPER_VOTES.items():
        whole, first, second = (
            choose(part, method, search=ensemble.search, manual=manual, temper=False)
            for part in (trial, trial.rows(half), trial.rows(~half))
        )
        guesses[method] = trial.logs(whole).argmax(1)
        crossed = np.where(half, trial.logs(second).argmax(1), trial.logs(first).argmax(1))
        ours = [percent(macro_f1(truth, each)) for each in (guesses[method], crossed)]
        rows.append((name, ours[0], papers[0], ours[1], papers[1], " ".join(whole.members)))
    yield Table(
        "Table 5: votes, macro-F1",
        ("vote", "dev", "paper dev", "crossed", "paper test", "members"),
        rows,
        "Crossed: each half of dev is scored by the subset and weights chosen on the other.",
    )

    def by_label(guessed: Integers) -> np.ndarray:
        return np.asarray(f1_score(truth, guessed, labels=range(len(labels)), average=None, zero_division=0))

    majority, base = np.isin(labels, _TABLE_6_MAJORITY), by_label(scores[field[0].name].argmax(1))
    rows = []
    for method, (name, *papers) in _PAPER_GAINS.items():
        gain = by_label(guesses[method]) - base
        ours = [percent(gain[group].mean()) if group.any() else None for group in (majority, ~majority)]
        rows.append((f"{_PAPER_VOTES[method][0]} ({name})", ours[0], papers[0], ours[1], papers[1]))
    yield Table(
        f"Table 6: F1 gained over {field[0].name}",
        ("vote", "majority", "paper majority", "minority", "paper minority"),
        rows,
        "The majority are Egypt, Iraq, Saudi Arabia and Algeria.",
    )


def experiment(
    recipe: Recipe,
    labelled: Examples,
    dev: Examples,
    unlabelled: Sequence[str],
    encoders: Encoders,
    cache: Path,
) -> Iterator[Table]:
    """Each table as soon as it is known. Members stay in `cache`, so a second run resumes."""
    members = [
        member for ensemble in (recipe.country, recipe.province) if ensemble for member in ensemble.members
    ]
    check_unlabelled(members, unlabelled, recipe.parts)
    training = cleaned(labelled, recipe.duplicates, dev.texts.tolist())
    task = _Task(Workshop.at(cache, encoders, training), training, dev, unlabelled, recipe.parts)
    note, columns = _stand_ins(members, len(unlabelled)), ("model", "pseudo-labels", "from", "macro-F1")

    baselines, field = task.field(recipe.baselines), task.field(recipe.country.members)
    yield Table(
        "Table 4: single models",
        ("model", "macro-F1", "paper"),
        [(each.name, task.f1(each), _PAPER_MODELS.get(each.recipe.kind)) for each in (*baselines, field[0])],
        f"Trained on {len(training):,} of {len(labelled):,} texts. {note}",
    )
    yield Table("Mix and self-training", columns, task.rows(field))
    yield from _votes(task, recipe.country, field)

    provinces, named = training.by_province(), dev[dev.provinces != ""]
    if recipe.province and len(provinces.names()) > 1 and len(named):
        workshop = replace(task.workshop, labels=provinces.names())
        task = replace(
            task, workshop=workshop, training=provinces, dev=replace(named, labels=named.provinces)
        )
        rows = task.rows(task.field(recipe.province.members))
        yield Table("Provinces", columns, [*rows, ("the paper's best round", None, None, _PAPER_PROVINCES)])
