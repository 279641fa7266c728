"""Fine-tuning a BERT-family encoder, whole or through a low-rank adapter (LoRA: Hu et al. 2022)."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from msgspec import Struct, structs
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional

from ..core.errors import InputError
from ..models.bundle import read_json, write_json
from ..models.encoder.engine import Encoder, Encoders
from ..models.encoder.hardware import cpu_has_bf16
from ..models.encoder.network import PROJECTIONS, Dense, Layer, Packing, Step, build_layer, build_norm
from ..models.encoder.spec import SPEC_FILE, WEIGHTS_FILE, EncoderSpec
from ..models.encoder.tokens import Ints, Tokens

log = logging.getLogger(__name__)

Loss = Callable[[dict[int, Tensor], Ints], Tensor]
"""From the mean hidden state at each depth asked for, and the indices of a batch's texts, to its loss."""

# The adapter's output is doubled: LoRA's alpha is twice its rank.
_GAIN = 2.0


class Tuning(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    rank: int = 16
    """Of the adapter. 0 trains every weight."""
    frozen: int = 0
    """How many of the first layers are left as published. They cost half as much to pass through."""
    epochs: int = 2
    batch: int = 32
    rate: float = 6e-4
    word_dropout: float = 0.0
    """The share of tokens left out of each text, anew in each epoch."""
    seed: int = 0


@dataclass(frozen=True)
class Tuned:
    """An encoder with what fine-tuning changed in it."""

    spec: EncoderSpec
    tensors: dict[str, Tensor]

    def save(self, folder: Path) -> None:
        """As `Encoders.open` reads it."""
        write_json(folder / SPEC_FILE, self.spec)
        (folder / WEIGHTS_FILE).write_bytes(save(self.tensors))

    @classmethod
    def load(cls, folder: Path) -> "Tuned":
        return cls(read_json(folder / SPEC_FILE, EncoderSpec), load_file(folder / WEIGHTS_FILE))


@dataclass(frozen=True)
class _Adapted:
    base: Dense
    a: Tensor
    b: Tensor
    gelu: bool

    def __call__(self, x: Tensor) -> Tensor:
        y = torch.addmm(self.base(x), functional.linear(x, self.a), self.b.T, alpha=_GAIN)
        return functional.gelu(y) if self.gelu else y


class _Network:
    """The serving network, with some of its tensors open to the optimiser."""

    def __init__(self, encoder: Encoder, tuning: Tuning, start: dict[str, Tensor], ids: Ints) -> None:
        """`ids` are all the tokens that it will be shown."""
        self.encoder, self.tuning, self.start = encoder, tuning, start
        self.device = encoder.hardware.device
        bf16 = (
            torch.cuda.is_bf16_supported(including_emulation=False)
            if encoder.hardware.gpu
            else cpu_has_bf16()
        )
        self.dtype = torch.bfloat16 if bf16 else torch.float32
        self.trained: dict[str, Tensor] = {}
        config = encoder.checkpoint.config
        # A multilingual word table is most of the weights, and the texts can change only a few of its rows.
        self.vocabulary = np.unique(ids)
        self.words: Tensor | None = None
        if self._trains_whole("words"):
            rows = self._all_words()[self.vocabulary].to(self.device)
            self.words = self.trained["words"] = rows.requires_grad_()
        self.positions = self._tensor("positions")
        self.norm = build_norm(config, "norm", self._tensor)
        self.layers = [
            build_layer(config, index, self._tensor, self._projection) for index in range(encoder.depth)
        ]

    def _all_words(self) -> Tensor:
        return (
            self.start["words"].float() if "words" in self.start else self.encoder.checkpoint.tensor("words")
        )

    def changed(self) -> dict[str, Tensor]:
        """What was trained, as a bundle holds it."""
        # Half precision would lose most of the small change that training makes to a whole weight.
        dtype = torch.float16 if self.tuning.rank else torch.float32
        tensors = {
            name: (t.detach() * _GAIN if name.endswith(".b") else t.detach()).to("cpu", dtype)
            for name, t in self.trained.items()
        }
        if self.words is not None:
            tensors["words"] = self._all_words().index_copy(
                0, torch.from_numpy(self.vocabulary), tensors["words"]
            )
        return tensors

    def _open(self, name: str) -> bool:
        layer = name.partition(".")[0]
        return (int(layer) if layer.isdigit() else 0) >= self.tuning.frozen

    def _trains_whole(self, name: str) -> bool:
        return not self.tuning.rank and self._open(name)

    def _train(self, name: str, initial: Tensor) -> Tensor:
        tensor = self.start.get(name, initial).to(self.device, torch.float32, copy=True)
        return self.trained.setdefault(name, tensor.requires_grad_())

    def _tensor(self, name: str) -> Tensor:
        tensor = self.encoder.checkpoint.tensor(name)
        return self._train(name, tensor) if self._trains_whole(name) else tensor.to(self.device)

    def _projection(self, name: str, gelu: bool) -> Step:
        weight, bias = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")
        if self._trains_whole(name):
            return Dense(weight, bias, gelu)
        base = Dense(weight.to(self.dtype), bias.to(self.dtype))
        if not self._open(name):
            return replace(base, gelu=gelu)
        outputs, inputs = weight.shape
        a = torch.empty(self.tuning.rank, inputs).uniform_(-1, 1) / math.sqrt(inputs)
        b = torch.zeros(outputs, self.tuning.rank)
        return _Adapted(base, self._train(f"{name}.a", a), self._train(f"{name}.b", b), gelu)

    def __call__(self, tokens: Tokens, depths: Sequence[int]) -> dict[int, Tensor]:
        packing = Packing(tokens.lengths, self.device)
        table, rows = (
            self.encoder.words(tokens.ids)
            if self.words is None
            else (self.words, torch.from_numpy(self.vocabulary.searchsorted(tokens.ids)).to(self.device))
        )
        hidden = self.norm(
            functional.embedding(rows, table) + functional.embedding(packing.positions(), self.positions)
        )
        pooled = {}
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            for depth, layer in enumerate(self.layers, 1):
                hidden = layer(hidden, packing)
                if depth in depths:
                    pooled[depth] = packing.pool(hidden.float())
        return pooled


def _batches(tokens: Tokens, tuning: Tuning) -> Iterator[Tokens]:
    random = np.random.default_rng(tuning.seed)
    for _ in range(tuning.epochs):
        for windows in np.array_split(random.permutation(len(tokens)), math.ceil(len(tokens) / tuning.batch)):
            batch = tokens.take(windows)
            kept = random.random(len(batch.ids)) >= tuning.word_dropout
            kept[batch.starts] = kept[batch.starts + batch.lengths - 1] = True
            lengths = np.add.reduceat(kept.astype(np.int64), batch.starts)
            yield Tokens(batch.ids[kept], lengths, batch.owners).shortest_first()


def finetune(
    encoders: Encoders,
    spec: EncoderSpec,
    tuning: Tuning,
    texts: Sequence[str],
    heads: nn.Module,
    loss: Loss,
    *,
    depths: Sequence[int] = (),
    start: Tuned | None = None,
) -> Tuned:
    """Train the encoder and `heads`, which `loss` applies, on each text's first window.

    `loss` gets the last layer's state, and those at `depths`, on the encoder's device. `start` is an
    earlier result of the same `tuning` to go on from. `heads` is left on the CPU.
    """
    torch.manual_seed(tuning.seed)
    encoder = encoders.build(spec)
    initial = {
        name: t / _GAIN if name.endswith(".b") else t for name, t in (start.tensors if start else {}).items()
    }
    tokens = encoder.tokenize(texts).firsts()
    network = _Network(encoder, tuning, initial, tokens.ids)
    if any(name not in network.trained and not name.endswith(".seen") for name in initial):
        raise InputError(
            "The tuning freezes layers, or is of a kind, that the starting point does not match."
        )
    weights = [*network.trained.values(), *heads.to(network.device).train().parameters()]
    groups = [
        {"params": network.trained.values(), "lr": tuning.rate},
        {"params": heads.parameters(), "lr": max(tuning.rate, 1e-3)},  # they start from nothing
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.01, fused=True)
    steps = tuning.epochs * math.ceil(len(tokens) / tuning.batch)
    warm = max(1, steps // 16)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda at: min((at + 1) / warm, 1 - at / max(steps, 1))
    )
    began, recent = time.monotonic(), []
    for step, batch in enumerate(_batches(tokens, tuning), 1):
        value = loss(network(batch, [*depths, encoder.depth]), batch.owners)
        value.backward()
        nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        recent.append(value.item())
        if step % 100 == 0 or step == steps:
            left = (time.monotonic() - began) * (steps - step) / step / 60
            log.info(
                "Fine-tuning: step %d of %d, loss %.3f, %.0f minutes left", step, steps, np.mean(recent), left
            )
            recent = []
    heads.cpu().eval()
    return measured(encoders, spec, network.changed(), texts)


@torch.inference_mode()
def measured(
    encoders: Encoders, spec: EncoderSpec, tensors: dict[str, Tensor], texts: Sequence[str]
) -> Tuned:
    """Add the range and mean of each projection's inputs over a sample of `texts`, which int8 needs."""
    tensors = {name: tensor for name, tensor in tensors.items() if not name.endswith(".seen")}
    encoder = encoders.build(spec, tensors)  # with no ranges, so not in int8
    seen: dict[str, list[Tensor]] = defaultdict(list)

    def watched(index: int) -> Layer:
        layer = encoder.layer(index)

        def project(name: str) -> Step:
            def run(x: Tensor) -> Tensor:
                seen[name].append(torch.stack([*x.aminmax(dim=0), x.mean(0)]).float().cpu())
                step: Step = getattr(layer, name.partition(".")[2])
                return step(x)

            return run

        qkv, out, up, down = (project(f"{index}.{name}") for name in PROJECTIONS)
        return replace(layer, qkv=qkv, out=out, up=up, down=down)

    layers = [watched(index) for index in range(encoder.depth)]
    sample = ["", *texts[:: max(1, len(texts) // 600)]]
    count = math.ceil(len(sample) / 32)
    for first in range(count):
        tokens = encoder.tokenize(sample[first::count]).shortest_first()
        state = encoder.embed(*encoder.words(tokens.ids), tokens.lengths)
        hidden = state.hidden
        for layer in layers:
            hidden = layer(hidden, state.packing)
    pinned = structs.replace(spec, revision=encoder.checkpoint.revision, layers=encoder.depth)
    for name, batches in seen.items():
        low, high, mean = torch.stack(batches, 1)
        tensors[f"{name}.seen"] = torch.stack([low.amin(0), high.amax(0), mean.mean(0)]).half()
    return Tuned(pinned, tensors)
