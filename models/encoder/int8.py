"""Projections in int8, by oneDNN.

The scales are fixed at training time, so a post's result does not depend on its batch. BERT has a few
channels far larger than the rest; each channel's range is shared out between its inputs and its weights
(SmoothQuant: Xiao et al. 2023). A rare token, larger still, is done again on a scale of its own.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .hardware import cpu_has

_SMOOTHING = 0.75
# A byte's middle, and a half because the cast rounds down.
_ZERO, _MIDDLE = 128, 128.5
# So many steps past either end of a byte are clipped, and not worth a second pass.
_SLACK = 16


class Int8:
    def __init__(self, weight: Tensor, bias: Tensor, gelu: bool, seen: Tensor) -> None:
        """`seen` has two rows: the least and the greatest input of each channel. `weight` is used up."""
        low, high = seen
        span, centre = (high - low).clamp_min(1e-3), (high + low) / 2
        column = torch.maximum(weight.amax(0), -weight.amin(0)).clamp_min(1e-4)
        step = span**_SMOOTHING / column ** (1 - _SMOOTHING)
        step *= (span / step).max() / 255
        zero = (centre / step).round()
        # Without VNNI, pairs of products are summed in 16 bits, which only 7-bit weights cannot overflow.
        limit = 127 if cpu_has("avx512_vnni", "avx_vnni", "amx_int8") else 63
        weight *= step
        self._scale = torch.maximum(weight.amax(1), -weight.amin(1)).clamp_min(1e-12) / limit
        weight.div_(self._scale[:, None]).round_()
        self._bias = bias + (weight @ zero) * self._scale
        self._weight = torch.ops.onednn.qlinear_prepack(weight.to(torch.int8), None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._gain, self._offset, self._gelu = 1 / step, _MIDDLE - zero, gelu

    def _multiply(self, steps: Tensor, bias: Tensor | None, gelu: bool) -> Tensor:
        after = ("gelu", (), "none") if gelu else ("none", (), "")
        weights = self._weight, self._scale, self._zeros, bias
        y: Tensor = torch.ops.onednn.qlinear_pointwise.default(
            steps.to(torch.uint8), 1.0, _ZERO, *weights, 1.0, 0, torch.float32, *after
        )
        return y

    def __call__(self, x: Tensor) -> Tensor:
        steps = torch.addcmul(self._offset, x, self._gain)
        reach = torch.maximum(steps.amax(1) - _MIDDLE, _MIDDLE - steps.amin(1))
        (large,) = (reach > _ZERO + _SLACK).nonzero(as_tuple=True)
        if not len(large):
            return self._multiply(steps.clamp_(0, 255), self._bias, self._gelu)
        shrink = reach[large, None] / 127
        again = self._multiply((steps[large] - _MIDDLE) / shrink + _MIDDLE, None, False) * shrink + self._bias
        y = self._multiply(steps.clamp_(0, 255), self._bias, self._gelu)
        return y.index_copy_(0, large, functional.gelu(again) if self._gelu else again)
