"""Fitting an encoder member: a fine-tuned BERT under one linear layer."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ...models.bundle import Arrays, read_arrays
from ...models.dialect.spec import ARRAYS_FILE
from ...models.dialect.text import NORMALISERS
from ...models.encoder.engine import Encoders
from ...models.encoder.spec import WEIGHTS_FILE
from ...models.ngrams import Integers
from ..finetune import Tuned, finetune
from .examples import Examples
from .learners import Reals
from .recipe import Learner


def _file_priors(examples: Examples, labels: Integers, count: int) -> Reals:
    """For each text, the log of each label's share of its file.

    Added to the scores in training (Menon et al. 2021), it leaves the member with no liking for common
    labels, and with nothing to gain from telling the files apart by their spelling.
    """
    _, files = np.unique(examples.sources, return_inverse=True)
    totals = np.ones((files.max() + 1, count), np.float32)
    np.add.at(totals, (files, labels), 1)
    priors: Reals = np.log(totals / totals.mean(1, keepdims=True))[files]
    return priors


def fit_encoder(
    encoders: Encoders,
    learner: Learner,
    examples: Examples,
    labels: Integers,
    count: int,
    weights: Reals,
    start: Path | None,
) -> tuple[Tuned, Arrays]:
    """The encoder and its head. `start` is the folder of a member to go on from."""
    torch.manual_seed(learner.tuning.seed)
    head = nn.Linear(encoders.checkpoint(learner.encoder).config["hidden_size"], count)
    if start:
        head.load_state_dict({name: torch.tensor(a) for name, a in read_arrays(start / ARRAYS_FILE).items()})
    priors = _file_priors(examples, labels, count) * learner.balance
    columns = (labels, (weights / weights.mean()).astype(np.float32), priors)

    def loss(pooled: dict[int, Tensor], rows: Integers) -> Tensor:
        (state,) = pooled.values()
        truth, weight, prior = (torch.from_numpy(column[rows]).to(state.device) for column in columns)
        return (functional.cross_entropy(head(state) + prior, truth, reduction="none") * weight).mean()

    texts = list(map(NORMALISERS[learner.normaliser], examples.texts))
    earlier = Tuned(learner.encoder, load_file(start / WEIGHTS_FILE)) if start else None
    tuned = finetune(encoders, learner.encoder, learner.tuning, texts, head, loss, start=earlier)
    return tuned, {name: tensor.numpy() for name, tensor in head.state_dict().items()}
