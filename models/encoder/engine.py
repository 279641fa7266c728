"""The serving encoder: a checkpoint with its adapter merged in, run a few layers at a time."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from threading import Lock
from weakref import WeakValueDictionary

import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor

from ...core.errors import ModelError
from ...core.settings.model import ModelSettings
from ..bundle import read_json
from .checkpoint import Checkpoint
from .hardware import Hardware, choose
from .int8 import Int8
from .network import Dense, Layer, Packing, Step, build_layer, build_norm
from .spec import SPEC_FILE, WEIGHTS_FILE, EncoderSpec
from .tokens import Ints, Tokens, spans, tokenize

# Tokens in one pass through a layer: on a CPU, few enough to stay in its cache.
_CPU_PASS, _GPU_PASS = 384, 131_072


@dataclass(frozen=True)
class State:
    """Some windows, `depth` layers into the encoder."""

    hidden: Tensor
    packing: Packing
    depth: int

    def pooled(self) -> Tensor:
        return self.packing.pool(self.hidden)

    def take(self, windows: Ints) -> "State":
        lengths, device = self.packing.lengths[windows], self.packing.device
        rows = torch.from_numpy(spans(self.packing.starts[windows], lengths)).to(device)
        return State(self.hidden.index_select(0, rows), Packing(lengths, device), self.depth)


class Encoder:
    """Any thread may call it. A layer is loaded when a text first reaches it.

    `tuned` is what fine-tuning saved: whole tensors under the checkpoint's names, an adapter's
    `3.qkv.a` and `3.qkv.b`, and the input ranges, `3.qkv.seen`, without which int8 is not used.
    """

    def __init__(
        self, spec: EncoderSpec, checkpoint: Checkpoint, hardware: Hardware, tuned: dict[str, Tensor]
    ) -> None:
        published = checkpoint.config["num_hidden_layers"]
        self.depth: int = published if spec.layers is None else spec.layers
        if not 0 < self.depth <= published:
            raise ModelError(f"{spec.name} has {published} layers, so it cannot stop after {self.depth}.")
        if "0.qkv.seen" not in tuned:
            hardware = hardware.unquantized()
        self.spec, self.checkpoint, self.hardware, self._tuned = spec, checkpoint, hardware, tuned
        self.width: int = checkpoint.config["hidden_size"]
        self._positions = self._placed("positions")
        self._norm = build_norm(checkpoint.config, "norm", self._placed)
        self._words = self._placed("words") if "words" in tuned else None
        self._layers: dict[int, Layer] = {}
        self._locks = [Lock() for _ in range(self.depth)]

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        return tokenize(self.checkpoint.tokenizer, texts, self.spec.window)

    def words(self, ids: Ints) -> tuple[Tensor, Tensor]:
        """A table of word embeddings, and the row in it of each of `ids`."""
        if self._words is None:
            return self.checkpoint.words(ids, self.hardware.device)
        return self._words, torch.from_numpy(ids).to(self.hardware.device)

    def embed(self, table: Tensor, rows: Tensor, lengths: Ints) -> State:
        """The state before the first layer. Give the windows shortest first."""
        packing = Packing(lengths, self.hardware.device)
        hidden = table.index_select(0, rows).to(self.hardware.dtype)
        return State(
            self._norm(hidden.add_(self._positions.index_select(0, packing.positions()))), packing, 0
        )

    def advance(self, state: State, depth: int) -> State:
        """Run the layers from `state.depth` up to `depth`."""
        layers = [self.layer(index) for index in range(state.depth, depth)]
        packing, size = state.packing, _GPU_PASS if self.hardware.gpu else _CPU_PASS
        count = -(-len(state.hidden) // size)
        cuts = np.unique(packing.starts.searchsorted(np.arange(count + 1) * len(state.hidden) / count))
        passed = []
        for first, end in pairwise(cuts):
            part = packing if count == 1 else Packing(packing.lengths[first:end], packing.device)
            hidden = state.hidden.narrow(0, int(packing.starts[first]), int(part.lengths.sum()))
            for layer in layers:
                hidden = layer(hidden, part)
            passed.append(hidden)
        return State(passed[0] if len(passed) == 1 else torch.cat(passed), packing, depth)

    @torch.inference_mode()
    def pool(self, texts: Sequence[str]) -> Tensor:
        """The mean of each text's last hidden states, over all its windows, in fp32 on the CPU."""
        tokens = self.tokenize(texts).shortest_first()
        sums = torch.zeros(len(texts), self.width)
        size = 2048 if self.hardware.gpu else 256
        for first in range(0, len(tokens), size):
            part = tokens.take(np.arange(first, min(first + size, len(tokens))))
            state = self.advance(self.embed(*self.words(part.ids), part.lengths), self.depth)
            sums.index_add_(0, torch.from_numpy(part.owners), state.pooled().cpu())
        return sums / torch.from_numpy(np.bincount(tokens.owners))[:, None]

    def layer(self, index: int) -> Layer:
        with self._locks[index]:
            if index not in self._layers:
                self._layers[index] = build_layer(
                    self.checkpoint.config, index, self._placed, self._projection
                )
            return self._layers[index]

    def _tensor(self, name: str) -> Tensor:
        tensor = self._tuned[name].float() if name in self._tuned else self.checkpoint.tensor(name)
        module, _, kind = name.rpartition(".")
        if kind == "weight" and f"{module}.a" in self._tuned:
            return tensor.addmm(self._tuned[f"{module}.b"].float(), self._tuned[f"{module}.a"].float())
        return tensor

    def _placed(self, name: str) -> Tensor:
        return self._tensor(name).to(self.hardware.device, self.hardware.dtype)

    def _projection(self, name: str, gelu: bool) -> Step:
        if self.hardware.precision == "int8":
            seen = self._tuned[f"{name}.seen"].float()
            return Int8(self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias"), gelu, seen)
        return Dense(self._placed(f"{name}.weight"), self._placed(f"{name}.bias"), gelu)


class Encoders:
    """Opens encoders on one device. Those with one checkpoint share its tokenizer and word table."""

    def __init__(self, settings: ModelSettings | None = None) -> None:
        self.settings = settings or ModelSettings()
        self.hardware = choose(self.settings.device, self.settings.precision)
        self._checkpoints: dict[tuple[str, str | None], Checkpoint] = {}
        self._opened: WeakValueDictionary[tuple[EncoderSpec, bytes], Encoder] = WeakValueDictionary()

    def checkpoint(self, spec: EncoderSpec) -> Checkpoint:
        key = spec.name, spec.revision
        if key not in self._checkpoints:
            # The folder in the settings is a copy of the default encoder, and of no other.
            checkpoint = Checkpoint(spec, self.settings.encoder if spec.name == EncoderSpec().name else None)
            self._checkpoints[key] = self._checkpoints.setdefault(
                (spec.name, checkpoint.revision), checkpoint
            )
        return self._checkpoints[key]

    def build(self, spec: EncoderSpec, tuned: dict[str, Tensor] | None = None) -> Encoder:
        """With nothing `tuned`, the encoder as published."""
        return Encoder(spec, self.checkpoint(spec), self.hardware, tuned or {})

    def open(self, folder: Path) -> Encoder:
        """The encoder that fine-tuning saved in `folder`. Bundles with the same one share it."""
        spec, weights = read_json(folder / SPEC_FILE, EncoderSpec), (folder / WEIGHTS_FILE).read_bytes()
        key = spec, hashlib.sha256(weights).digest()
        encoder = self._opened[key] = self._opened.get(key) or self.build(spec, load(weights))
        return encoder
