"""The heads on the encoder's last layer, and the few features that they read."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...models.bundle import write_arrays
from ...models.urgency.outputs import WIDTH, Floats
from ...models.urgency.reader import linear
from .labels import Targets
from .loss import losses

# A byte each: a million posts' features fit in 128 MB.
FEATURES = 128


def save_linear(path: Path, layer: nn.Linear) -> None:
    write_arrays(path, {name: tensor.numpy() for name, tensor in layer.state_dict().items()})


def fit_head(
    inputs: Tensor,
    targets: Targets,
    weights: Floats | None = None,
    start: nn.Linear | None = None,
    pull: float = 30,
) -> nn.Linear:
    """A linear head. `pull` holds it to `start`, or to zero, about as firmly as that many examples."""
    mean, spread = inputs.mean(0), inputs.std(0).clamp_min(1e-6)
    scaled = (inputs - mean) / spread
    start = start or linear(torch.zeros(WIDTH, inputs.shape[1]), torch.zeros(WIDTH))
    before = start(inputs).detach()
    weight = torch.zeros(WIDTH, inputs.shape[1], requires_grad=True)
    bias = torch.zeros(WIDTH, requires_grad=True)
    counts = torch.ones(len(inputs)) if weights is None else torch.from_numpy(np.asarray(weights, np.float32))
    optimiser = torch.optim.LBFGS(
        [weight, bias], max_iter=150, history_size=20, line_search_fn="strong_wolfe"
    )

    def objective() -> Tensor:
        optimiser.zero_grad()
        fit = losses(before + nn.functional.linear(scaled, weight, bias), targets) @ counts
        total = (fit + pull * weight.square().sum() + 0.1 * bias.square().sum()) / counts.sum()
        total.backward()
        return total

    optimiser.step(objective)
    change = weight.detach() / spread
    return linear(start.weight.detach() + change, start.bias.detach() + bias.detach() - change @ mean)


def factor(head: nn.Linear, pooled: Tensor) -> tuple[nn.Linear, nn.Linear]:
    """`head`, exactly, as a projection to `FEATURES` numbers that fit a signed byte, and a head on those.

    The projection keeps the head's own directions, and then those in which `pooled` varies most, from which a
    retrained head can learn what this one does not know.
    """
    mean = pooled.mean(0)
    own = torch.linalg.qr(head.weight.T.double()).Q
    centred = (pooled - mean).double()
    rest = centred - centred @ own @ own.T
    others = torch.linalg.eigh(rest.T @ rest).eigenvectors.flip(1)[:, : FEATURES - WIDTH]
    basis = torch.linalg.qr(torch.cat([own, others], 1)).Q
    scale = 24 / (centred @ basis).std(0).clamp_min(1e-4)  # a byte then reaches five deviations
    weight = (basis * scale).T.float()
    return linear(weight, -weight @ mean), linear((head.weight.double() @ basis / scale).float(), head(mean))
