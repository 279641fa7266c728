"""The transformer itself, over windows laid end to end. Serving and fine-tuning both run this."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .tokens import Ints, spans

Step = Callable[[Tensor], Tensor]
PROJECTIONS = ("qkv", "out", "up", "down")


class Packing:
    """Where each window lies among the rows of a hidden state."""

    def __init__(self, lengths: Ints, device: torch.device) -> None:
        self.lengths, self.device = lengths, device
        self.starts = lengths.cumsum() - lengths

    @cached_property
    def _runs(self) -> list[tuple[int, int]]:
        """The count and length of each run of equally long windows."""
        firsts = np.flatnonzero(np.diff(self.lengths, prepend=0))
        counts = np.diff(firsts, append=len(self.lengths))
        return list(zip(counts.tolist(), self.lengths[firsts].tolist(), strict=True))

    @cached_property
    def _bounds(self) -> Tensor:
        return torch.from_numpy(np.append(self.starts, self.lengths.sum())).to(self.device, torch.int32)

    def positions(self) -> Tensor:
        return torch.from_numpy(spans(np.zeros_like(self.lengths), self.lengths)).to(self.device)

    def pool(self, table: Tensor, rows: Tensor | None = None, mode: str = "mean") -> Tensor:
        """Each window's mean or max over its rows of `table`, in fp32."""
        if rows is None:
            rows = torch.arange(len(table), device=self.device)
        return functional.embedding_bag(
            rows, table, self._bounds.long(), mode=mode, include_last_offset=True
        ).float()

    def attend(self, qkv: Tensor, heads: int) -> Tensor:
        """Self-attention within each window."""
        if qkv.is_cuda and qkv.itemsize == 2 and torch.cuda.get_device_capability(qkv.device) >= (8, 0):
            from torch.nn.attention.varlen import varlen_attn

            query, key, value = qkv.view(len(qkv), 3, heads, -1).unbind(1)
            longest = int(self.lengths.max())
            flash: Any = varlen_attn(query, key, value, self._bounds, self._bounds, longest, longest)
            return flash.flatten(1)  # type: ignore[no-any-return]
        if qkv.requires_grad and qkv.dtype != torch.float32 and qkv.is_cpu:
            with torch.autocast("cpu", enabled=False):  # its backward pass is four times slower in bf16
                return self.attend(qkv.float(), heads).to(qkv.dtype)
        attended = []
        for run, (count, length) in zip(
            qkv.split([n * size for n, size in self._runs]), self._runs, strict=True
        ):
            query, key, value = run.view(count, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(query, key, value)
            attended.append(mixed.transpose(1, 2).reshape(count * length, -1))
        return attended[0] if len(attended) == 1 else torch.cat(attended)


@dataclass(frozen=True)
class Dense:
    weight: Tensor
    bias: Tensor
    gelu: bool = False

    def __call__(self, x: Tensor) -> Tensor:
        y = functional.linear(x, self.weight, self.bias)
        return functional.gelu(y) if self.gelu else y


@dataclass(frozen=True)
class Norm:
    weight: Tensor
    bias: Tensor
    eps: float

    def __call__(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, self.weight.shape, self.weight, self.bias, self.eps)


@dataclass(frozen=True)
class Layer:
    """`up` includes the GELU, so that an engine can fuse the two."""

    heads: int
    qkv: Step
    out: Step
    up: Step
    down: Step
    norm1: Step
    norm2: Step

    def __call__(self, x: Tensor, packing: Packing) -> Tensor:
        x = self.norm1(self.out(packing.attend(self.qkv(x), self.heads)).add_(x))
        return self.norm2(self.down(self.up(x)).add_(x))


def build_norm(config: dict[str, Any], name: str, tensor: Callable[[str], Tensor]) -> Norm:
    return Norm(tensor(f"{name}.weight"), tensor(f"{name}.bias"), config["layer_norm_eps"])


def build_layer(
    config: dict[str, Any], index: int, tensor: Callable[[str], Tensor], project: Callable[[str, bool], Step]
) -> Layer:
    """`tensor` gives a weight by its name, and `project(name, gelu)` a projection such as `3.qkv`."""
    return Layer(
        config["num_attention_heads"],
        *(project(f"{index}.{name}", name == "up") for name in PROJECTIONS),
        *(build_norm(config, f"{index}.{name}", tensor) for name in ("norm1", "norm2")),
    )
