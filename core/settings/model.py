"""`[model]`: which bundle serves, and on what."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from .section import Section


class ModelSettings(Section):
    bundle: Path | None = Field(
        None, description="Serve this bundle folder, in place of the shipped model and the trainer's."
    )
    encoder: Path | None = Field(
        None, description="A folder with the encoder's files, for a machine with no internet."
    )
    device: str = Field("auto", description="`cpu`, `cuda`, `cuda:1`…; `auto` takes a GPU if there is one.")
    precision: Literal["auto", "int8", "bf16", "fp16", "fp32"] = Field(
        "auto", description="`auto` is fp16 on a GPU, and the fastest that the CPU does well."
    )
    sensitivity: float = Field(
        0, ge=-3, le=3, description="Each step of 1 halves the odds that a post needs to reach a level."
    )
    shortcuts: bool = Field(True, description="Let the screen and the early exits settle plain posts.")
    dialect: bool = Field(True, description="Guess the dialect of Arabic posts.")
