"""`tocsin evaluate dialect`: a served model against labelled texts."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from ...core.dialects import COUNTRIES, REGION_OF
from ...models.dialect import DialectModel
from ...models.ngrams import Integers
from ..intervals import Statistic, estimate
from .choosing import macro_f1
from .examples import Examples, Mask, Strings
from .learners import Reals

_SUREST = 0.3

Cell = str | int | float | None


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[Cell, ...]]
    note: str = ""


def percent(share: float) -> float | None:
    return None if np.isnan(share) else round(100 * float(share), 2)


def _figures(title: str, statistics: dict[str, Statistic], rows: int) -> Table:
    found = {name: estimate(statistic, rows, rounds=300) for name, statistic in statistics.items()}
    return Table(
        f"{title}, {rows:,} texts",
        ("figure", "%", "low", "high"),
        [(name, percent(each.value), percent(each.low), percent(each.high)) for name, each in found.items()],
        "Low and high bound a 95% bootstrap interval.",
    )


def _share(hits: Mask, among: Mask | None = None) -> Statistic:
    def statistic(rows: Integers) -> float:
        rows = rows if among is None else rows[among[rows]]
        return float(hits[rows].mean()) if len(rows) else np.nan

    return statistic


def _f1(truth: Strings, guesses: Strings) -> Statistic:
    codes = np.unique([truth, guesses], return_inverse=True)[1].reshape(2, -1)

    def statistic(rows: Integers) -> float:
        rows = rows[truth[rows] != ""]
        return macro_f1(*codes[:, rows]) if len(rows) else np.nan

    return statistic


def _reliability(sure: dict[str, tuple[Reals, Mask]]) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for name, (confidence, right) in sure.items():
        bands = np.minimum((confidence * 5).astype(int), 4)
        for band in np.unique(bands).tolist():
            own = bands == band
            figures = int(own.sum()), percent(confidence[own].mean()), percent(right[own].mean())
            rows.append((name, f"{band / 5:.1f} to {(band + 1) / 5:.1f}", *figures))
    return Table("Calibration", ("answer", "confidence", "texts", "expected %", "right %"), rows)


def measure(model: DialectModel, examples: Examples) -> list[Table]:
    """Every text counts, as in the shared task, even one that is not Arabic."""
    guesses = model.weigh(examples.texts.tolist())
    dialects, truth = [guess.dialect for guess in guesses], examples.labels
    countries = np.array([dialect.country for dialect in dialects])
    in_country = countries == truth
    in_region = np.array([d.region == REGION_OF[label] for d, label in zip(dialects, truth, strict=True)])
    of_region = np.array([guess.region_confidence for guess in guesses])
    surest = of_region >= np.quantile(of_region, 1 - _SUREST)
    shows = np.array([dialect.show or "" for dialect in dialects])
    statistics = {
        "country macro-F1": _f1(truth, countries),
        "province macro-F1": _f1(examples.provinces, np.array([dialect.province for dialect in dialects])),
        "country is right": _share(in_country),
        "region is right": _share(in_region),
        f"region is right, on the surest {_SUREST:.0%}": _share(in_region, surest),
        "a country is shown": _share(shows == "country"),
        "a shown country is right": _share(in_country, shows == "country"),
        "only a region is shown": _share(shows == "region"),
        "a shown region is right": _share(in_region, shows == "region"),
        "taken for Standard Arabic": _share(np.array([dialect.standard for dialect in dialects])),
    }
    codes = examples.names()
    *scores, counts = precision_recall_fscore_support(truth, countries, labels=codes, zero_division=0)
    by_country: list[tuple[Cell, ...]] = [
        (COUNTRIES[code], int(counts[at]), *(percent(score[at]) for score in scores))
        for at, code in enumerate(codes)
    ]
    of_country = np.array([dialect.confidence for dialect in dialects])
    return [
        _figures("Dialect", statistics, len(examples)),
        Table("By country", ("country", "texts", "precision", "recall", "F1"), sorted(by_country)),
        _reliability({"country": (of_country, in_country), "region": (of_region, in_region)}),
    ]


def measure_gate(model: DialectModel, varieties: Examples) -> Table:
    dialects, standard = model.guess(varieties.texts.tolist()), varieties.labels == "standard"
    gated = np.array([dialect.standard for dialect in dialects])
    statistics = {
        "Standard Arabic is taken for it": _share(gated, standard),
        "dialect is taken for Standard Arabic": _share(gated, ~standard),
        "Standard Arabic is shown as a dialect": _share(np.array([bool(d.show) for d in dialects]), standard),
    }
    return _figures("The gate", statistics, len(varieties))
