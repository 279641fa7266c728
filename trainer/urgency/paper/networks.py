"""Training the paper's MLP and CNN."""

import math
from collections.abc import Callable, Iterator
from itertools import islice, pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval, fuse_linear_bn_eval

from ....models.bundle import Arrays
from ....models.encoder.hardware import cpu_has_bf16
from ....models.urgency.outputs import Floats
from ....models.urgency.paper.classifiers import POOLING
from ....models.urgency.paper.vectors import WINDOW, Words
from ...unanimous import Rows

_WIDTHS = (1024, 512, 64)
# The paper gives none of the rest.
_FILTERS, _SPAN, _HIDDEN = 128, 3, 64
_DROPOUT, _RATE, _BATCH = 0.3, 1e-3, 128
_EPOCHS, _LEAST_STEPS = 2, 160


class _Dropout(nn.Module):
    """Each mask is a stretch of one long one: on a CPU, drawing them anew is a quarter of the work."""

    def __init__(self, width: int, device: torch.device) -> None:
        super().__init__()
        self.masks = functional.dropout(torch.ones(2 * _BATCH * width), _DROPOUT).to(device)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        self.masks = self.masks.to(x.dtype)
        return x * self.masks.narrow(0, int(torch.randint(len(self.masks) // 2, ())), x.numel()).view(x.shape)


def _batches(count: int, device: torch.device) -> Iterator[Tensor]:
    while True:
        yield from torch.randperm(count).to(device).tensor_split(math.ceil(count / _BATCH))


def _train(network: nn.Module, inputs: Callable[[Tensor], Tensor], rows: Rows, device: torch.device) -> None:
    labels, weights = (
        torch.tensor(array, dtype=torch.float32, device=device) for array in (rows.labels, rows.weights)
    )
    steps = max(_LEAST_STEPS, _EPOCHS * math.ceil(len(rows) / _BATCH))
    optimiser = torch.optim.AdamW(network.to(device).parameters(), _RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / steps)
    for batch in islice(_batches(len(rows), device), steps):
        with torch.autocast("cpu", torch.bfloat16, enabled=cpu_has_bf16()):
            logits = network(inputs(batch))[:, 0]
        functional.binary_cross_entropy_with_logits(logits.float(), labels[batch], weights[batch]).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    network.cpu().eval()


def _arrays(layers: dict[str, nn.Module]) -> Arrays:
    return {name: tensor.numpy() for name, tensor in nn.ModuleDict(layers).state_dict().items()}


def fit_mlp(x: Floats, rows: Rows, seed: int, device: torch.device) -> Arrays:
    torch.manual_seed(seed)
    mean, scale = x.mean(0), np.maximum(x.std(0), 1e-4)
    pairs = [(nn.Linear(*sizes), nn.BatchNorm1d(sizes[1])) for sizes in pairwise((x.shape[1], *_WIDTHS))]
    last = nn.Linear(_WIDTHS[-1], 1)
    network = nn.Sequential(
        *(
            nn.Sequential(dense, norm, nn.ReLU(), _Dropout(dense.out_features, device))
            for dense, norm in pairs
        ),
        last,
    )
    _train(network, torch.from_numpy((x - mean) / scale).to(device).__getitem__, rows, device)
    layers = [*(fuse_linear_bn_eval(*pair) for pair in pairs), last]
    arrays = _arrays({str(index): layer for index, layer in enumerate(layers)})
    # The first layer takes over the standardising.
    arrays["0.weight"] /= scale
    arrays["0.bias"] -= arrays["0.weight"] @ mean
    return arrays


def fit_cnn(words: Words, rows: Rows, seed: int, device: torch.device) -> Arrays:
    """On each text's first window. The word vectors stay as they are."""
    torch.manual_seed(seed)
    windows, firsts = words.windows()
    used, ids = np.unique(windows[firsts], return_inverse=True)
    table = torch.from_numpy(words.table[used] * (used >= 0)[:, None]).to(device)
    texts = torch.from_numpy(ids).to(device)
    # A text is an image one word high: torch's fast kernels, with channels last, are for two dimensions.
    conv, norm = (
        nn.Conv2d(table.shape[1], _FILTERS, (1, _SPAN), padding=(0, _SPAN // 2)),
        nn.BatchNorm2d(_FILTERS),
    )
    hidden, last = nn.Linear(_FILTERS * WINDOW // POOLING, _HIDDEN), nn.Linear(_HIDDEN, 1)
    network = nn.Sequential(
        conv,
        norm,
        nn.ReLU(),
        nn.MaxPool2d((1, POOLING)),
        nn.Flatten(),
        _Dropout(hidden.in_features, device),
        hidden,
        nn.ReLU(),
        last,
    )

    def read(batch: Tensor) -> Tensor:
        # The dense layer has weights for each place. Unshifted, it would miss a plea late in a window.
        shifted = texts[batch, None].roll(int(torch.randint(WINDOW, ())), 2)
        return functional.embedding(shifted, table).permute(0, 3, 1, 2)

    _train(network, read, rows, device)
    arrays = _arrays({"conv": fuse_conv_bn_eval(conv, norm), "0": hidden, "1": last})
    return arrays | {"conv.weight": arrays["conv.weight"][:, :, 0]}
