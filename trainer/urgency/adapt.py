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
from .loss import gaps, losses

# The early layers are asked for the answer too, so that most posts can leave there.
_EXITS_WEIGHT = 0.4
# A teacher's hidden state says far more of a text than its answer does.
_STATE_WEIGHT = 2.0
_ANY = (0, 1, 2, 3)  # the levels of a text with no label
_BURIED_SHARE = 0.03
_HEAD_FILE = "head.safetensors"


@dataclass(frozen=True)
class Adapted:
    tuned: Tuned
    weight: Tensor
    """With `bias`, the head on the last layer's mean."""
    bias: Tensor


@dataclass(frozen=True)
class Guide:
    """What a teacher made of some cleaned texts."""

    rows: dict[str, int]
    outputs: Tensor
    states: Tensor
    """Its last layer's mean, with a mean of 0 and a deviation of 1."""
    practice: Sequence[str]
    """Those of the texts that have no label."""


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


class _Lesson(nn.Module):
    """The heads, and their loss. An example counts by its label, by a teacher's answer, or half by each."""

    def __init__(
        self, width: int, examples: Sequence[Example], exits: Sequence[int], guide: Guide | None
    ) -> None:
        super().__init__()
        self.last = nn.Linear(width, WIDTH)
        self.early = nn.ModuleDict({str(depth): nn.Linear(width, WIDTH) for depth in exits})
        self.targets, self.guide = Targets.of(examples), guide
        if guide:
            self.mirror = nn.Linear(width, guide.states.shape[1])
            self.answers = torch.tensor(
                [guide.rows.get(clean(e.translation) or e.text, -1) for e in examples]
            )
            self.trust = (self.answers >= 0) * torch.tensor(
                [1 if e.levels == _ANY else 0.5 for e in examples]
            )

    def forward(self, pooled: dict[int, Tensor], rows: Ints) -> Tensor:
        state = pooled[max(pooled)]
        total = self._errors(self.last(state), rows)
        for depth, head in self.early.items():
            total = total + _EXITS_WEIGHT / len(self.early) * self._errors(head(pooled[int(depth)]), rows)
        if self.guide:
            answers = self.answers[rows]
            apart = (self.mirror(state) - self.guide.states[answers].to(state.device)).square().mean(1)
            total = total + _STATE_WEIGHT * apart * (answers >= 0).to(state.device)
        return total.mean()

    def _errors(self, outputs: Tensor, rows: Ints) -> Tensor:
        errors = losses(outputs, self.targets[rows])
        if not self.guide:
            return errors
        theirs, trust = self.guide.outputs[self.answers[rows]], self.trust[rows]
        return errors.lerp(gaps(outputs, theirs.to(outputs.device)), trust.to(outputs.device))


def adapt(
    encoders: Encoders,
    spec: EncoderSpec,
    tuning: Tuning,
    examples: Sequence[Example],
    exits: Sequence[int],
    cache: Path,
    start: Adapted | None = None,
    guide: Guide | None = None,
) -> Adapted:
    examples = [*examples, Example(text="", levels=(0,))]
    examples = [replace(example, text=clean(example.text)) for example in examples]
    examples += _buried(examples, tuning.seed)
    examples += [Example(text=text, levels=_ANY) for text in (guide.practice if guide else ())]
    inputs = spec, tuning, examples, exits, start and start.bias.tolist(), guide and guide.outputs.tolist()
    folder = cache / f"adapter-{hashlib.sha256(msgspec.msgpack.encode(inputs)).hexdigest()[:16]}"
    if not (folder / _HEAD_FILE).exists():
        torch.manual_seed(tuning.seed)
        lesson = _Lesson(encoders.checkpoint(spec).config["hidden_size"], examples, exits, guide)
        if start:
            lesson.last.load_state_dict({"weight": start.weight, "bias": start.bias})
        texts, earlier = [example.text for example in examples], start.tuned if start else None
        finetune(encoders, spec, tuning, texts, lesson, lesson, depths=exits, start=earlier).save(folder)
        save_file(lesson.last.state_dict(), folder / _HEAD_FILE)
    return Adapted(Tuned.load(folder), **load_file(folder / _HEAD_FILE))
