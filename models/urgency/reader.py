"""The encoder member: the screen, the early exits and the last layer, each taking what the last left."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn

from ...core.errors import ModelError
from ..bundle import read_json
from ..encoder.engine import Encoders
from ..encoder.network import Packing
from ..encoder.tokens import Tokens
from . import cleaning
from .outputs import WIDTH, Floats
from .shortcuts import Audience, Shortcuts, by_depth, leaving
from .spec import CLEANING_FILE, HEADS_FILE, PROJECTION_FILE, SHORTCUTS_FILE, UrgencySpec

UNSETTLED = -1
_NOTHING = np.array([10] + [0] * (WIDTH - 1), np.float32)


@dataclass(frozen=True)
class Reading:
    """For each window."""

    outputs: Floats
    depths: NDArray[np.int64]
    """The layer after which its outputs were accepted: 0 for the screen, or `UNSETTLED`."""
    features: Floats
    """What the heads read, scaled to the range of a signed byte; zero for a window that left early."""


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer.requires_grad_(False)


def load_linear(path: Path) -> nn.Linear:
    return linear(**load_file(path))


class Reader:
    def __init__(self, part: Path, spec: UrgencySpec, encoders: Encoders, shift: float = 0) -> None:
        if read_json(part / CLEANING_FILE, int) != cleaning.VERSION:
            raise ModelError(f"{part} was built for text cleaned in another way; upgrade Tocsin to use it.")
        self.encoder = encoders.open(part / "encoder")
        self._device, self._shift = encoders.hardware.device, shift
        self._languages = spec.languages, {rule.language for rule in spec.exits}
        self._projection = load_linear(part / PROJECTION_FILE).to(self._device)
        self._heads = load_linear(part / HEADS_FILE).to(self._device)
        self._exits = by_depth(spec.exits if encoders.settings.shortcuts else ())
        if self._exits:
            self._shortcuts = Shortcuts.load(part / SHORTCUTS_FILE)
            self._known = self._shortcuts.screen.known.numpy()
            self._shortcuts.to(self._device)

    @torch.inference_mode()
    def read(self, tokens: Tokens, languages: Sequence[str], *, screen_only: bool = False) -> Reading:
        """`tokens` come shortest first, and `languages` are their owners'."""
        reading = Reading(
            np.zeros((len(tokens), WIDTH), np.float32),
            np.full(len(tokens), UNSETTLED),
            np.zeros((len(tokens), self._heads.in_features), np.float32),
        )
        left = np.arange(len(tokens))
        table, rows = self.encoder.words(tokens.ids)
        state = None
        if self._exits:
            # A plea is easily missed in a long post, so those are always read in full.
            whole = np.bincount(tokens.owners)[tokens.owners] == 1
            audience = Audience.of(tokens, languages, self._known, *self._languages)
        for depth, rules in (*self._exits.items(), (self.encoder.depth, [])):
            if depth == 0:
                outputs: Tensor = self._shortcuts.screen(table, rows, Packing(tokens.lengths, self._device))
            elif screen_only or not len(left):
                break
            else:
                if state is None:
                    chosen = np.repeat(reading.depths == UNSETTLED, tokens.lengths)
                    state = self.encoder.embed(table, rows[torch.from_numpy(chosen)], tokens.lengths[left])
                state = self.encoder.advance(state, depth)
                if not rules:
                    features = self._projection(state.pooled())
                    reading.features[left], outputs = features.cpu().numpy(), self._heads(features)
                else:
                    outputs = self._shortcuts.exits[str(depth)](state.pooled())
            reading.outputs[left] = outputs.cpu().numpy()
            if not rules:
                reading.depths[left] = depth
                break
            done = np.zeros(len(left), bool)
            for rule in rules:
                admitted = whole & audience.admitted(rule.language, rule.strangers)
                done |= admitted[left] & leaving(rule, reading.outputs[left], self._shift)
            reading.depths[left[done]], left = depth, left[~done]
            if state is not None and len(left):
                state = state.take(np.flatnonzero(~done))
        # A post that is only a link or an emoji leaves no token, and the encoder makes nonsense of none.
        blank = tokens.lengths <= 2
        reading.outputs[blank], reading.depths[blank] = _NOTHING, 0
        return reading
