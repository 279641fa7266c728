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
from ...models.encoder.tokens import Ints
from ...models.urgency.outputs import Floats
from ...models.urgency.shortcuts import Audience, Shortcuts
from ...models.urgency.spec import SHORTCUTS_FILE, UrgencySpec
from ...models.urgency.vote import own_levels
from .distil import (
    Student,
    guesses,
    known_tokens,
    own_languages,
    safe_exit,
    screen_student,
    teach,
    trusted_languages,
)
from .survey import Survey

log = logging.getLogger(__name__)


def pupil(shortcuts: Shortcuts, depth: int, encoder: Encoder, surveyed: Survey) -> tuple[nn.Module, Student]:
    """The shortcut at `depth`, and how to run it on the surveyed texts."""
    if not depth:
        return shortcuts.screen, screen_student(shortcuts.screen, encoder, surveyed.tokens)
    module, pooled = shortcuts.exits[str(depth)], surveyed.pooled[depth]
    return module, lambda rows: module(pooled[rows].float())


def _teach_exit(module: nn.Module, pooled: Tensor, outputs: Floats, taught: Ints) -> None:
    """On standardised states, from which it learns more. Its first layer then takes them as they come."""
    mean, spread = pooled.mean(0), pooled.std(0).clamp_min(1e-6)
    standard = (pooled - mean) / spread
    teach(module, lambda rows: module(standard[rows]), outputs, taught, epochs=12)
    with torch.no_grad():
        weight, bias, *_ = module.parameters()
        bias.sub_(weight.div_(spread) @ mean)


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
    languages: NDArray[np.str_],
    held_out: NDArray[np.bool_],
    part: Path,
) -> UrgencySpec:
    """`spec`, with those of the exits at `depths` that the held-out texts show to be safe."""
    torch.manual_seed(0)
    shortcuts = Shortcuts(encoder.width, encoder.checkpoint.config["vocab_size"], list(depths))
    taught, held = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    # The other members vote on every post, whether it leaves early or not.
    levels = own_levels(spec, outputs)
    trusted = trusted_languages(languages[taught][levels[taught] >= URGENT_LEVEL].tolist())
    shortcuts.screen.known = known_tokens(surveyed.tokens.take(taught), len(shortcuts.screen.known))
    own = own_languages(languages[held][levels[held] >= URGENT_LEVEL].tolist()).intersection(trusted)
    known = shortcuts.screen.known.numpy()
    audience = Audience.of(surveyed.tokens.take(held), languages.tolist(), known, trusted, own)
    exits = []
    for depth in depths:
        log.info("Teaching the %s", f"exit after layer {depth}" if depth else "screen")
        module, student = pupil(shortcuts, depth, encoder, surveyed)
        if depth:
            _teach_exit(module, surveyed.pooled[depth].float(), outputs, taught)
        else:
            teach(module, student, outputs, taught, epochs=6)
        guessed = guesses(student, held)
        exits += [
            safe_exit(spec, depth, code, guessed, levels[held], audience) for code in ("", *sorted(own))
        ]
    save_shortcuts(shortcuts, part)
    return structs.replace(spec, exits=tuple(filter(None, exits)), languages=trusted)
