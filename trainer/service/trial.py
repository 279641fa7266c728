"""What is at hand while one model is retrained."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...core.settings import Settings
from ...core.settings.model import ModelSettings
from ...models.bundle import Bundle, open_bundle
from ...models.encoder.engine import Encoders
from ...models.promoted import copy_part
from ...storage.database import Database
from .evidence import Corrections


@dataclass
class Trial:
    settings: Settings
    database: Database
    model: str
    serving: Bundle
    base: Path
    """The part as it was built, before any retraining."""
    corrections: Corrections
    scratch: Path
    counts: dict[str, int]
    """For the run's record. Each stage adds its own."""

    @property
    def part(self) -> Path:
        """Where the candidate is written."""
        return self.scratch / "candidate" / self.model

    @cached_property
    def candidate(self) -> Bundle:
        """The serving bundle with the candidate's part, once that is sealed."""
        for name, part in self.serving.parts.items():
            if name != self.model:
                copy_part(part, self.part.with_name(name))
        return open_bundle(self.part.parent)

    @cached_property
    def encoders(self) -> Encoders:
        """On the CPU, where a worker has priority. Models are compared at their own lines, with shortcuts."""
        asked = self.settings.model
        precision = "auto" if asked.precision == "fp16" else asked.precision
        return Encoders(ModelSettings(encoder=asked.encoder, device="cpu", precision=precision))
