"""The served dialect model: the members vote, and the answer is given a calibrated confidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core.assessment import Dialect
from ...core.dialects import REGION_OF
from ...core.errors import ModelError
from ..bundle import read_arrays, read_json
from ..ngrams import Floats, Integers, Ngrams, TfIdf
from .members import Batch, Features, Members
from .spec import MODEL_FILE, UPDATE_FILE, Curve, ModelSpec, Vote
from .votes import log_shares, softmax

if TYPE_CHECKING:
    from ..encoder.engine import Encoders

WORDS = Features("folded", TfIdf.fit(Ngrams(words=(1, 1), chars=(0, 0), bits=16), []))
"""What the trainer service's update reads: any word, whether or not the members know it."""

_BATCH = 2048


class Picks(NamedTuple):
    countries: Integers
    country_odds: Floats
    """The log-odds that the vote gives each pick."""
    region_odds: Floats


def pick(labels: Sequence[str], favour: Sequence[float], logs: Floats) -> Picks:
    shares = softmax(logs)
    countries = (shares * favour).argmax(1)
    regions = np.array([REGION_OF[label] for label in labels])
    alike = regions[countries, None] == regions
    own = np.stack([shares[np.arange(len(logs)), countries], (shares * alike).sum(1)]).clip(1e-6, 1 - 1e-6)
    return Picks(countries, *np.log(own / (1 - own)))


def _calibrated(curves: dict[str, Curve], regions: Sequence[str], odds: Floats) -> Floats:
    slope = np.array([curves[region].slope for region in regions], np.float32)
    intercept = np.array([curves[region].intercept for region in regions], np.float32)
    sure: Floats = (1 + np.tanh((slope * odds + intercept) / 2)) / 2
    return sure


@dataclass(frozen=True)
class Guess:
    dialect: Dialect
    region_confidence: float


class DialectModel:
    """Any thread may call it. A text's answer does not depend on its batch, beyond rounding."""

    def __init__(self, folder: Path, encoders: "Encoders") -> None:
        self.spec = spec = read_json(folder / MODEL_FILE, ModelSpec)
        members = Members(folder, encoders)
        votes = [vote for vote in (spec.country, spec.province, spec.standard) if vote]
        self._members = {name: members.open(name) for vote in votes for name in vote.members}
        self.update = read_update(folder, len(spec.country.labels))

    def guess(self, texts: Sequence[str]) -> list[Dialect]:
        """For texts that pass `is_arabic`, in order."""
        return [guess.dialect for guess in self.weigh(texts)]

    def weigh(self, texts: Sequence[str]) -> list[Guess]:
        """`guess`, with the confidence in each region."""
        batches = (Batch(texts[at : at + _BATCH]) for at in range(0, len(texts), _BATCH))
        return [guess for batch in batches for guess in self._weigh(batch)]

    def voted(self, vote: Vote, batch: Batch) -> Floats:
        """One of `spec`'s votes, as log-probabilities but for a constant in each row, before any update."""
        logs = log_shares(vote, np.stack([self._members[name].scores(batch) for name in vote.members]))
        if not np.isfinite(logs).all():
            raise ModelError(
                "The dialect model gives scores that are not numbers. Train or install it again."
            )
        return logs

    def _weigh(self, batch: Batch) -> list[Guess]:
        spec = self.spec
        logs = self.voted(spec.country, batch)
        if self.update is not None:
            logs += batch.rows(WORDS).dot(self.update)
        picks = pick(spec.country.labels, spec.favour, logs)
        countries = [spec.country.labels[index] for index in picks.countries]
        regions = [REGION_OF[country] for country in countries]
        of_region = _calibrated(spec.region_curves, regions, picks.region_odds)
        of_country = np.minimum(_calibrated(spec.country_curves, regions, picks.country_odds), of_region)
        standard = self.voted(spec.standard, batch).argmax(1) if spec.standard else np.zeros(len(logs))
        provinces = self._provinces(batch, countries)
        guesses = []
        for at, (country, region) in enumerate(zip(of_country.tolist(), of_region.tolist(), strict=True)):
            show = "country" if country >= spec.show_from else "region" if region >= spec.show_from else None
            dialect = Dialect(
                country=countries[at],
                province=provinces[at],
                region=regions[at],
                confidence=round(country, 3),
                standard=bool(standard[at]),
                show=None if standard[at] else show,
            )
            guesses.append(Guess(dialect, region))
        return guesses

    def _provinces(self, batch: Batch, countries: list[str]) -> list[str]:
        """The likeliest in each country; empty where the training data named none."""
        if not (vote := self.spec.province):
            return [""] * len(countries)
        inside = np.array(countries)[:, None] == [label[:2].upper() for label in vote.labels]
        best = np.where(inside, self.voted(vote, batch), -np.inf).argmax(1)
        return [vote.labels[index] if any_ else "" for index, any_ in zip(best, inside.any(1), strict=True)]


def read_update(folder: Path, labels: int) -> Floats | None:
    """The weights, by column of `WORDS` and country, that are added to the vote."""
    if not (folder / UPDATE_FILE).exists():
        return None
    arrays = read_arrays(folder / UPDATE_FILE)
    weights = np.zeros((WORDS.tfidf.width, labels), np.float32)
    weights[arrays["columns"]] = arrays["weights"]
    return weights
