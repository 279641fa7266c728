"""Projections in int8, by oneDNN.

The scales are fixed at training time, so a post's result does not depend on its batch. BERT has a few
channels far larger than the rest. The largest are each spread over several columns (Zhao et al. 2019), and
each channel's range is shared out between its inputs and its weights (SmoothQuant: Xiao et al. 2023). A rare
token, larger than any seen in training, is done again on a scale of its own.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .hardware import cpu_has

_SMOOTHING = 0.8
_EXTRA_COLUMNS = 64
# A byte's middle, and a half because the cast rounds down.
_ZERO, _MIDDLE = 128, 128.5
# So many steps past either end of a byte are clipped, and not worth a second pass.
_SLACK = 64
# oneDNN compiles a kernel for each count of rows, which takes longer than to run it; so round up.
_ROWS = 16


class Int8:
    def __init__(self, weight: Tensor, bias: Tensor, gelu: bool, seen: Tensor) -> None:
        """`seen` has each channel's least, greatest and mean input. `weight` is used up."""
        low, high, mean = seen
        span, centre = (high - low).clamp_min(1e-3), (high + low) / 2
        column = torch.maximum(weight.amax(0), -weight.amin(0)).clamp_min(1e-4)
        # Each extra column goes to the channel that then has the most to carry in each of its own.
        claims = (span * column)[:, None] / torch.arange(1, _EXTRA_COLUMNS + 1)
        won = claims.flatten().topk(_EXTRA_COLUMNS).indices
        self._repeated = won // _EXTRA_COLUMNS
        channels = torch.cat([torch.arange(len(span)), self._repeated])
        turns = torch.cat([torch.zeros(len(span)), won % _EXTRA_COLUMNS + 1])
        copies = channels.bincount()

        step = span**_SMOOTHING / (column / copies) ** (1 - _SMOOTHING)
        step *= (span / step).max() / 255
        zero = (centre / step).round()
        at_mean = torch.addmv(bias, weight, mean)
        weight = torch.cat([weight, weight.index_select(1, self._repeated)], 1).mul_(
            (step / copies)[channels]
        )
        # Without VNNI, pairs of products are summed in 16 bits, which only 7-bit weights cannot overflow.
        limit = 127 if cpu_has("avx512_vnni", "avx_vnni", "amx_int8") else 63
        self._scale = torch.maximum(weight.amax(1), -weight.amin(1)).clamp_min(1e-12) / (limit - 0.5)
        # A channel's columns round at staggered points, so that their errors cancel.
        stagger = (turns + 0.5) / copies[channels] - 0.5
        weight.div_(self._scale[:, None]).add_(stagger).round_()
        self._bias = (
            at_mean - weight @ (mean / step - zero)[channels] * self._scale
        )  # exact for the mean input
        self._weight = torch.ops.onednn.qlinear_prepack(weight.to(torch.int8), None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._gain, self._offset, self._gelu = 1 / step[channels], _MIDDLE - zero[channels] + stagger, gelu

    def _multiply(self, steps: Tensor, bias: Tensor | None, gelu: bool) -> Tensor:
        after = ("gelu", (), "none") if gelu else ("none", (), "")
        count, width = steps.shape
        octets = torch.empty(-(-count // _ROWS) * _ROWS, width, dtype=torch.uint8)
        octets[:count] = steps.to(torch.int16)  # three times as fast as the direct cast
        weights = self._weight, self._scale, self._zeros, bias
        y: Tensor = torch.ops.onednn.qlinear_pointwise.default(
            octets, 1.0, _ZERO, *weights, 1.0, 0, torch.float32, *after
        )
        return y[:count]

    def _steps(self, x: Tensor) -> Tensor:
        steps, width = x.new_empty(len(x), len(self._gain)), x.shape[1]
        torch.addcmul(self._offset[:width], x, self._gain[:width], out=steps[:, :width])
        torch.addcmul(
            self._offset[width:], x.index_select(1, self._repeated), self._gain[width:], out=steps[:, width:]
        )
        return steps

    def __call__(self, x: Tensor) -> Tensor:
        steps = self._steps(x)
        reach = torch.maximum(steps.amax(1) - _MIDDLE, _MIDDLE - steps.amin(1))
        (large,) = (reach > _ZERO + _SLACK).nonzero(as_tuple=True)
        if not len(large):
            return self._multiply(steps.clamp_(0, 255), self._bias, self._gelu)
        shrink = reach[large, None] / 127
        again = self._multiply((steps[large] - _MIDDLE) / shrink + _MIDDLE, None, False) * shrink + self._bias
        y = self._multiply(steps.clamp_(0, 255), self._bias, self._gelu)
        return y.index_copy_(0, large, functional.gelu(again) if self._gelu else again)
