"""Giving a new model its screen and its exits."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from msgspec import structs
from numpy.typing import NDArray
from torch import Tensor, nn

from ...core.assessment import URGENT_LEVEL
from ...models.bundle import write_arrays
from ...models.encoder.engine import Encoder
from ...models.urgency.outputs import Floats
from ...models.urgency.shortcuts import Shortcuts, strange
from ...models.urgency.spec import SHORTCUTS_FILE, UrgencySpec
from ...models.urgency.vote import decide
from .distil import Student, guesses, known_tokens, safe_exit, screen_student, teach, trusted_languages
from .survey import Survey

log = logging.getLogger(__name__)


def exit_student(module: nn.Module, pooled: Tensor) -> Student:
    return lambda rows: module(pooled[rows].float())


def save_shortcuts(shortcuts: Shortcuts, part: Path) -> None:
    write_arrays(
        part / SHORTCUTS_FILE, {name: tensor.numpy() for name, tensor in shortcuts.state_dict().items()}
    )


def fit_shortcuts(
    spec: UrgencySpec,
    depths: Sequence[int],
    encoder: Encoder,
    surveyed: Survey,
    outputs: Floats,
    odds: Floats,
    languages: NDArray[np.str_],
    held_out: NDArray[np.bool_],
    part: Path,
) -> UrgencySpec:
    """`spec`, with those of the exits at `depths` that the held-out texts show to be safe."""
    torch.manual_seed(0)
    shortcuts = Shortcuts(encoder.width, encoder.checkpoint.config["vocab_size"], list(depths))
    taught, held = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    # The other members vote on every post, whether it leaves early or not.
    levels = decide(spec, outputs, np.where([v.kind == "encoder" for v in spec.voters], odds, -99)).levels
    trusted = trusted_languages(languages[taught][levels[taught] >= URGENT_LEVEL].tolist())
    shortcuts.screen.known = known_tokens(surveyed.tokens.take(taught), len(shortcuts.screen.known))
    familiar = np.isin(languages, trusted) & ~strange(shortcuts.screen.known.numpy(), surveyed.tokens)
    exits = []
    for depth in depths:
        log.info("Teaching the %s", f"exit after layer {depth}" if depth else "screen")
        module = shortcuts.exits[str(depth)] if depth else shortcuts.screen
        student = (
            exit_student(module, surveyed.pooled[depth])
            if depth
            else screen_student(shortcuts.screen, encoder, surveyed.tokens)
        )
        teach(module, student, outputs, taught, epochs=8 if depth else 5)
        if rule := safe_exit(spec, depth, guesses(student, held), levels[held], familiar[held]):
            exits.append(rule)
    save_shortcuts(shortcuts, part)
    return structs.replace(spec, exits=tuple(exits), languages=trusted)
