"""What a bundle keeps of its labelled examples, so that it can be retrained and judged without their text."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...models.bundle import Arrays, read_arrays, write_arrays
from ...models.urgency.outputs import Floats
from .labels import Targets

FOLDS = ("training", "calibration", "reference")


@dataclass(frozen=True)
class Memory:
    """One fold, with a row for each example."""

    features: NDArray[np.int8]
    odds: Floats
    """A column for each voter. Those of the members other than the encoder hold for every retrained model."""
    targets: Targets
    weights: Floats
    languages: Sequence[str]

    def __getitem__(self, rows: NDArray[np.int64]) -> "Memory":
        languages = [self.languages[row] for row in rows]
        return Memory(self.features[rows], self.odds[rows], self.targets[rows], self.weights[rows], languages)

    def save(self, part: Path, fold: str) -> None:
        arrays: Arrays = {
            "features": self.features,
            "odds": self.odds.astype(np.float16),
            "levels": self.targets.levels,
            "needs": self.targets.needs,
            "weights": self.weights.astype(np.float16),
            "languages": np.array([code.encode() for code in self.languages], "S8").view(np.uint8),
        }
        write_arrays(part / "memory" / f"{fold}.safetensors", arrays)

    @classmethod
    def load(cls, part: Path, fold: str) -> "Memory":
        arrays = read_arrays(part / "memory" / f"{fold}.safetensors")
        return cls(
            arrays["features"],
            arrays["odds"].astype(np.float32),
            Targets(arrays["levels"], arrays["needs"]),
            arrays["weights"].astype(np.float32),
            [code.decode(errors="ignore") for code in arrays["languages"].view("S8").tolist()],
        )
