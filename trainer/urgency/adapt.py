"""Adapting the encoder to urgency: the slow stage of training, so its result is kept."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ...models.encoder.engine import Encoders
from ...models.encoder.spec import EncoderSpec
from ...models.encoder.tokens import Ints
from ...models.urgency.cleaning import clean
from ...models.urgency.outputs import WIDTH
from ..finetune import Tuned, Tuning, finetune
from .labels import Example, Targets
from .loss import losses

# The early layers are asked for the answer too, so that most posts can leave there.
_EXIT_WEIGHT = 0.1
_BURIED_SHARE = 0.03
_HEAD_FILE = "head.safetensors"


@dataclass(frozen=True)
class Adapted:
    tuned: Tuned
    weight: Tensor
    """With `bias`, the head on the last layer's mean."""
    bias: Tensor


def _buried(examples: Sequence[Example], seed: int) -> list[Example]:
    """Some examples again, amid chatter, as a plea stands in a long post."""
    choose = random.Random(seed)
    chatter = [example.text for example in examples if example.levels == (0,) and len(example.text) < 120]
    buried = []
    for example in choose.sample(examples, int(_BURIED_SHARE * len(examples)) if chatter else 0):
        parts = [example.text, *choose.choices(chatter, k=2)]
        choose.shuffle(parts)
        if len(example.text) < 160:  # or it would not fit in a window
            buried.append(replace(example, text=" ".join(parts)))
    return buried


def adapt(
    encoders: Encoders,
    spec: EncoderSpec,
    tuning: Tuning,
    examples: Sequence[Example],
    exits: Sequence[int],
    cache: Path,
    start: Adapted | None = None,
) -> Adapted:
    examples = [*examples, Example(text="", levels=(0,))]
    examples = [replace(example, text=clean(example.text)) for example in examples]
    examples += _buried(examples, tuning.seed)
    texts, targets = [example.text for example in examples], Targets.of(examples)
    inputs = (
        spec,
        tuning,
        texts,
        targets.levels.tobytes(),
        targets.needs.tobytes(),
        exits,
        start and start.bias.tolist(),
    )
    folder = cache / f"adapter-{hashlib.sha256(msgspec.msgpack.encode(inputs)).hexdigest()[:16]}"
    if not (folder / _HEAD_FILE).exists():
        torch.manual_seed(tuning.seed)
        width = encoders.checkpoint(spec).config["hidden_size"]
        last, early = nn.Linear(width, WIDTH), [nn.Linear(width, WIDTH) for _ in exits]
        if start:
            last.load_state_dict({"weight": start.weight, "bias": start.bias})

        def loss(pooled: dict[int, Tensor], rows: Ints) -> Tensor:
            total = losses(last(pooled[max(pooled)]), targets[rows])
            for depth, head in zip(exits, early, strict=True):
                total = total + _EXIT_WEIGHT * losses(head(pooled[depth]), targets[rows])
            return total.mean()

        heads = nn.ModuleList([last, *early])
        finetune(
            encoders, spec, tuning, texts, heads, loss, depths=exits, start=start.tuned if start else None
        ).save(folder)
        save_file(last.state_dict(), folder / _HEAD_FILE)
    return Adapted(Tuned.load(folder), **load_file(folder / _HEAD_FILE))
