"""The small networks that guess the encoder's answer early, and the rule by which a guess is accepted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn

from ...core.assessment import URGENT_LEVEL
from ..encoder.network import Packing
from ..encoder.tokens import Tokens
from .outputs import WIDTH, Floats, odds_from
from .spec import Exit

# A text is a stranger to the screen if more than this share of its tokens were rare in its training.
_STRANGE_SHARE = 0.25


class Screen(nn.Module):
    """A convolution over three word embeddings at a time: about a hundredth of the cost of the encoder."""

    known: Tensor

    def __init__(self, width: int, vocabulary: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(width, 96)
        self.phrase = nn.Linear(3 * 96, 128)
        self.head = nn.Sequential(nn.Linear(2 * 128, 96), nn.ReLU(), nn.Linear(96, WIDTH))
        self.register_buffer(
            "known", torch.zeros(-(-vocabulary // 8), dtype=torch.uint8)
        )  # a bit for each token

    def forward(self, table: Tensor, rows: Tensor, packing: Packing) -> Tensor:
        if len(table) > len(rows):
            table, rows = table.index_select(0, rows), torch.arange(len(rows), device=rows.device)
        words = self.narrow(nn.functional.layer_norm(table.float(), table.shape[1:])).index_select(0, rows)
        # Each window opens and closes with the same two tokens, so neighbours leave no trace.
        phrases = self.phrase(torch.cat([words.roll(1, 0), words, words.roll(-1, 0)], 1)).relu_()
        outputs: Tensor = self.head(torch.cat([packing.pool(phrases), packing.pool(phrases, mode="max")], 1))
        return outputs


class Shortcuts(nn.Module):
    def __init__(self, width: int, vocabulary: int, depths: list[int]) -> None:
        super().__init__()
        self.screen = Screen(width, vocabulary)
        self.exits = nn.ModuleDict(
            {
                str(depth): nn.Sequential(nn.Linear(width, 96), nn.GELU(), nn.Linear(96, WIDTH))
                for depth in depths
                if depth
            }
        )

    @classmethod
    def load(cls, path: Path) -> "Shortcuts":
        tensors = load_file(path)
        depths = {int(name.split(".")[1]) for name in tensors if name.startswith("exits.")}
        shortcuts = cls(
            tensors["screen.narrow.weight"].shape[1], 8 * len(tensors["screen.known"]), sorted(depths)
        )
        shortcuts.load_state_dict(tensors)
        return shortcuts


@dataclass(frozen=True)
class Audience:
    """For each window, what decides which exits are open to it."""

    familiar: NDArray[np.bool_]
    """The screen knows its language and most of its tokens."""
    languages: NDArray[np.str_]
    """Its language, if it is familiar and that has rules of its own; else empty."""

    @classmethod
    def of(
        cls,
        tokens: Tokens,
        languages: Sequence[str],
        known: NDArray[np.uint8],
        trusted: Collection[str],
        own: Collection[str],
    ) -> "Audience":
        """`languages` are those of the windows' owners. The `own` ones have rules of their own."""
        rare = ~known[tokens.ids >> 3] >> (7 - (tokens.ids & 7)) & 1
        codes = np.array(languages, str)[tokens.owners]
        familiar = np.isin(codes, list(trusted))
        familiar &= np.add.reduceat(rare, tokens.starts) <= _STRANGE_SHARE * (tokens.lengths - 2)
        return cls(familiar, np.where(familiar & np.isin(codes, list(own)), codes, ""))

    def admitted(self, language: str, strangers: bool) -> NDArray[np.bool_]:
        return np.asarray((self.languages == language) & (self.familiar | strangers))


def by_depth(exits: Sequence[Exit]) -> dict[int, list[Exit]]:
    return {depth: list(rules) for depth, rules in groupby(exits, lambda rule: rule.depth)}


def leaving(rule: Exit, outputs: Floats, shift: float) -> NDArray[np.bool_]:
    """`shift` is what the sensitivity setting adds to all odds."""
    some = odds_from(outputs, 1) + shift
    plain = (some < rule.calm) | (some > (np.inf if rule.warning is None else rule.warning))
    return np.asarray(plain & (odds_from(outputs, URGENT_LEVEL) + shift < rule.urgent))
