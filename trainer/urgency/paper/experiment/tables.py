"""The tables, in Markdown, and the runs that they need."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_fscore_support

from .....models.urgency.paper.spec import Kind
from ....unanimous import SelfTraining
from .corpus import ENGLISH
from .features import GENERAL, IN_DOMAIN, MAPPINGS, Resources, lightly, mapped
from .trials import FOLDS, Bench, Trial

Votes = NDArray[np.bool_]
Row = tuple[str, Kind]

_NAMES = {ENGLISH: "English", "si": "Sinhala", "or": "Odia"}
_NUMBERS = {ENGLISH: "Table 4. ", "si": "Table 5. ", "or": "Table 6. "}
_KINDS: dict[Kind, str] = {"forest": "RF", "svm": "SVM", "mlp": "MLP", "cnn": "CNN"}
_NETWORKS: tuple[Kind, ...] = ("mlp", "cnn")


def _spread(values: Sequence[float] | NDArray[np.float64]) -> str:
    """In per cent."""
    deviation = f" ± {100 * np.std(values, ddof=1):.1f}" if len(values) > 1 else ""
    return f"{100 * np.mean(values):.1f}{deviation}"


def _scores(labels: Votes, runs: Iterable[Votes]) -> list[str]:
    """Macro precision, recall and F1."""
    macro = partial(precision_recall_fscore_support, labels=[False, True], average="macro", zero_division=0)
    return [_spread(column) for column in np.array([macro(labels, votes)[:3] for votes in runs]).T]


def _table(title: str, header: str, rows: Iterable[Sequence[object]]) -> str:
    names = header.split(", ")
    lines = [" | ".join(map(str, cells)) for cells in (names, ["---"] * len(names), *rows)]
    return f"## {title}\n\n" + "".join(f"| {line} |\n" for line in lines)


@dataclass(frozen=True)
class Tables:
    bench: Bench
    resources: Resources
    sweep: Sequence[int]
    seeds: int
    self_trained_seeds: int

    def _rows(self, code: str) -> list[Row]:
        if code == ENGLISH:
            rows = [(IN_DOMAIN, kind) for kind in _KINDS] + [(GENERAL, kind) for kind in _NETWORKS]
        else:
            rows = [(mapped(name, code), kind) for name in MAPPINGS for kind in _NETWORKS]
        rows += [
            (name, "mlp")
            for name in (self.resources.encoders if code == ENGLISH else self.resources.multilingual)
        ]
        return [row for row in rows if row[0] in self.bench.features]

    def _members(self, code: str) -> list[Trial]:
        """Algorithm 2's, each self-trained on its own. They are fixed, and not picked by their scores."""
        teacher = self.bench.teacher
        english: list[Row] = [(teacher.features, "mlp"), (IN_DOMAIN, "mlp"), (IN_DOMAIN, "cnn")]
        rows = english if code == ENGLISH else [row for row in self._rows(code) if row[1] == "mlp"]
        return [Trial(*row, teacher.data) for row in rows]

    def _swept(self) -> list[Trial]:
        plans = [SelfTraining(size=size) for size in self.sweep]
        # Urgent posts run out long before the others do, and then each round finds only a few more.
        plans.append(SelfTraining(size=max(self.sweep), keep_share=True, rounds=3))
        return [structs.replace(self.bench.teacher, data=plan) for plan in plans]

    def _seeded(self, trial: Trial) -> list[Trial]:
        # An SVM on the labels alone comes out the same each time, and a run on folds is several already.
        if trial.data == "folds" or (trial.data, trial.classifier) == ("original", "svm"):
            return [trial]
        count = self.seeds if trial.data == "original" else self.self_trained_seeds
        return [structs.replace(trial, seed=seed) for seed in range(count)]

    def _votes(self, trial: Trial, name: str) -> list[Votes]:
        return [self.bench.result(run)[name] for run in self._seeded(trial)]

    def trials(self) -> list[Trial]:
        """Every run that the tables need, the first seeds first."""
        wanted = [Trial(name, "mlp", "folds") for e in self.resources.encoders for name in (e, lightly(e))]
        for code in self.bench.layout.tests:
            wanted += [Trial(*row, "original") for row in self._rows(code)]
            wanted += [Trial(*row, "augmented") for row in self._rows(code)] + self._members(code)
        if ENGLISH in self.bench.layout.tests:
            wanted += self._swept()
        return sorted((run for trial in wanted for run in self._seeded(trial)), key=lambda run: run.seed)

    def __iter__(self) -> Iterator[str]:
        yield (
            "Macro precision (P), recall (R) and F1 in per cent: mean ± standard deviation over seeds.\n"
            "The tables are those of Kayi et al. (2020), but on other data, so the figures do not compare.\n"
        )
        yield from map(self._classifiers, self.bench.layout.tests)
        yield self._shares()
        yield self._ensembles()
        if ENGLISH in self.bench.layout.tests:
            yield self._sizes()
        yield self._cleanings()

    def _classifiers(self, code: str) -> str:
        layout, labels = self.bench.layout, self.bench.layout.tests[code]
        draws = np.random.default_rng(0).random((self.seeds, len(labels)))
        shares = layout.labels.mean(), self.bench.result(self.bench.teacher)["labels"].mean()
        chance = [cell for share in shares for cell in _scores(labels, draws < share)]
        rows = [["random baseline", "–", *chance, f"{self.seeds}, {self.seeds}"]]
        for name, kind in self._rows(code):
            before, after = (
                self._votes(Trial(name, kind, "original"), code),
                self._votes(Trial(name, kind, "augmented"), code),
            )
            rows.append(
                [
                    name,
                    _KINDS[kind],
                    *_scores(labels, before),
                    *_scores(labels, after),
                    f"{len(before)}, {len(after)}",
                ]
            )
        title = (
            _NUMBERS.get(code, "")
            + _NAMES.get(code, code)
            + ("" if code == ENGLISH else ", trained on English alone")
        )
        return _table(title, "features, classifier, original P, R, F1, self-trained P, R, F1, seeds", rows)

    def _shares(self) -> str:
        sets = [
            (ENGLISH, "original", self.bench.layout.labels),
            (ENGLISH, "original and pseudo-labelled", self.bench.result(self.bench.teacher)["labels"]),
            *((code, "evaluation", labels) for code, labels in self.bench.layout.tests.items()),
        ]
        rows = [
            (_NAMES.get(code, code), name, len(labels), _spread([labels.mean()]))
            for code, name, labels in sets
        ]
        return _table("Table 7. Urgent posts", "language, set, posts, urgent %", rows)

    def _ensembles(self) -> str:
        rows = []
        for code, labels in self.bench.layout.tests.items():
            members = self._members(code)
            if not members:
                continue
            votes = np.array([self._votes(member, code) for member in members])
            systems = {
                f"{m.features}, {_KINDS[m.classifier]}": runs for m, runs in zip(members, votes, strict=True)
            }
            systems |= {"majority vote": votes.mean(0) > 0.5, "**any-positive vote**": votes.any(0)}
            rows += [
                [
                    _NAMES.get(code, code),
                    name,
                    *_scores(labels, runs),
                    _spread(runs[:, labels].mean(1)),
                    len(runs),
                ]
                for name, runs in systems.items()
            ]
        return _table("Table 8. Ensembles", "task, system, P, R, F1, urgent posts found %, seeds", rows)

    def _sizes(self) -> str:
        labels, rows = self.bench.layout.tests[ENGLISH], []
        for trial in self._swept():
            assert isinstance(trial.data, SelfTraining)
            sets = self._votes(trial, "labels")
            reached, share = round(np.mean([len(one) for one in sets])), _spread([one.mean() for one in sets])
            scores = _scores(labels, self._votes(trial, ENGLISH))
            rows.append(
                [
                    trial.data.size,
                    "yes" if trial.data.keep_share else "no",
                    reached,
                    share,
                    *scores,
                    len(sets),
                ]
            )
        title = f"Size of the self-trained set: {self.bench.teacher.features}, MLP, English"
        return _table(title, "size, share kept, reached, urgent %, P, R, F1, seeds", rows)

    def _cleanings(self) -> str:
        def f1(name: str) -> str:
            return _scores(self.bench.layout.labels, self._votes(Trial(name, "mlp", "folds"), "folds"))[2]

        rows = [(name, f1(name), f1(lightly(name))) for name in self.resources.encoders]
        title = f"Cleaning: the MLP's F1 on {FOLDS} folds of the labelled posts"
        return _table(title, "encoder, the paper's, light", rows)
