"""The served ensemble: texts in, assessments out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.assessment import NEEDS, URGENT_LEVEL, Assessment
from ...core.errors import ModelError
from ...core.language import detect
from ..bundle import read_json
from ..encoder.engine import Encoders
from .lexical import Lexical
from .members import load_member
from .outputs import Floats, odds_from, sigmoid
from .reader import UNSETTLED, Reader
from .spec import SPEC_FILE, UrgencySpec
from .vote import decide

# About twice the deviation of the log odds from those in fp32. A post that close to a line counts as over
# it, so that rounding costs no plea.
_ROUNDING = {"int8": 0.2, "bf16": 0.05, "fp16": 0.01}


@dataclass(frozen=True)
class Scores:
    """What the members make of each text, before any line is drawn."""

    outputs: Floats
    odds: Floats
    """A column for each voter."""
    depths: NDArray[np.int64]
    features: Floats
    languages: list[str]


def as_bytes(features: Floats) -> NDArray[np.int8]:
    return np.asarray(features.round().clip(-127, 127), np.int8)


@cache
def _need_names(bits: int) -> tuple[str, ...]:
    return tuple(need for index, need in enumerate(NEEDS) if bits >> index & 1)


class Ensemble:
    def __init__(self, part: Path, encoders: Encoders, version: str = "") -> None:
        self.spec, self._version = read_json(part / SPEC_FILE, UrgencySpec), version
        shift = encoders.settings.sensitivity * math.log(2)
        self.reader = Reader(part, self.spec, encoders, shift)
        self._shift = shift + _ROUNDING.get(self.reader.encoder.hardware.precision, 0)
        folders = {voter.name: part / "members" / voter.name for voter in self.spec.voters}
        self._lexical = {
            v.name: Lexical.load(folders[v.name]) for v in self.spec.voters if v.kind == "lexical"
        }
        self.members = {
            v.name: load_member(folders[v.name], encoders) for v in self.spec.voters if v.kind == "classifier"
        }

    def score(self, texts: Sequence[str], cleaned: Sequence[str], *, screen_only: bool = False) -> Scores:
        """A long text is as urgent as its most urgent window."""
        languages = [detect(text) for text in cleaned]
        tokens = self.reader.encoder.tokenize(cleaned).shortest_first()
        reading = self.reader.read(tokens, languages, screen_only=screen_only)
        urgent = odds_from(reading.outputs, URGENT_LEVEL)
        # The window that speaks for a text is its most urgent; or, if all are calm, its likeliest warning.
        order = np.lexsort((-(sigmoid(urgent) + 0.1 * sigmoid(odds_from(reading.outputs, 1))), tokens.owners))
        firsts = np.flatnonzero(np.diff(tokens.owners[order], prepend=-1))
        best = order[firsts]
        columns = []
        for voter in self.spec.voters:
            if voter.name in self.members:
                columns.append(self.members[voter.name].logits(texts))
            else:
                odds = self._lexical[voter.name].logits(tokens) if voter.name in self._lexical else urgent
                columns.append(np.maximum.reduceat(odds[order], firsts))
        scores = Scores(
            reading.outputs[best],
            np.stack(columns, 1),
            reading.depths[best],
            reading.features[best],
            languages,
        )
        if not (np.isfinite(reading.outputs).all() and np.isfinite(scores.odds).all()):
            raise ModelError(
                "The model gave a score that is not a number. Set model.precision to fp32, or replace it."
            )
        return scores

    def assess(
        self, texts: Sequence[str], cleaned: Sequence[str], *, screen_only: bool = False
    ) -> list[Assessment | float]:
        """With `screen_only`, a text that needs the encoder gets only its place in the queue, from 0 to 1."""
        scores = self.score(texts, cleaned, screen_only=screen_only)
        verdicts = decide(self.spec, scores.outputs, scores.odds, self._shift)
        settled = scores.depths != UNSETTLED
        flagged = np.flatnonzero(verdicts.urgent & settled).tolist()
        cues = {}
        if lexical := next(iter(self._lexical.values()), None):
            found = lexical.cues(
                self.reader.encoder.checkpoint.tokenizer, [cleaned[index] for index in flagged]
            )
            cues = dict(zip(flagged, found, strict=True))
        names = [voter.name for voter in self.spec.voters]
        votes, levels = verdicts.votes.tolist(), verdicts.levels.tolist()
        urgency = verdicts.urgency.astype(float).round(5).tolist()
        needs = (verdicts.needs @ (1 << np.arange(len(NEEDS)))).tolist()
        features, full = as_bytes(scores.features), (scores.depths == self.reader.encoder.depth).tolist()
        places = ((verdicts.urgency + sigmoid(odds_from(scores.outputs, 3))) / 2).tolist()
        return [
            Assessment(
                lang=scores.languages[index],
                urgent=levels[index] >= URGENT_LEVEL,
                urgency=urgency[index],
                level=levels[index],
                needs=_need_names(needs[index]),
                votes=dict(zip(names, votes[index], strict=True)),
                dialect=None,
                model=self._version,
                cues=cues.get(index, ()),
                features=features[index].tobytes() if full[index] else None,
            )
            if done
            else places[index]
            for index, done in enumerate(settled.tolist())
        ]
