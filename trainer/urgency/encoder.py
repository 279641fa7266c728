"""The encoder that a recipe asks for, and the examples that it learns from."""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from torch import nn

from ...core.errors import InputError
from ...models.bundle import SHIPPED, verify
from ...models.encoder.engine import Encoders
from ...models.urgency.cleaning import clean
from ...models.urgency.reader import linear, load_linear
from ...models.urgency.spec import HEADS_FILE, PROJECTION_FILE
from ..finetune import Tuned, measured
from .adapt import Adapted, adapt
from .folds import Folds, check_enough, split
from .labels import Example, written_examples
from .recipe import Recipe
from .teacher import guide


def recipe_folds(recipe: Recipe, examples: Sequence[Example]) -> Folds:
    check_enough(examples)
    written = written_examples() if recipe.written else []
    folds = split([*examples, *written], recipe.reference_events)
    choose = random.Random(0)
    training = [
        example
        for example in folds.training
        if choose.random()
        < (recipe.written if example.written else recipe.originals if example.translation else 1)
    ]
    if len({e.urgent for e in folds.calibration}) < 2 or len({e.urgent for e in training}) < 2:
        raise InputError("Too few rows: the eighth that is kept to set the thresholds has only one class.")
    return Folds(training, folds.calibration, folds.reference)


def _shown(examples: Sequence[Example], recipe: Recipe) -> list[Example]:
    """An epoch's examples, so that one disaster's way of asking for help does not drown out the others'."""
    pleas = Counter(e.event for e in examples if e.urgent and e.event)
    largest = max(pleas, key=pleas.__getitem__, default="")
    choose = random.Random(0)

    def times(example: Example) -> int:
        if not example.event or example.translation:
            return 1
        if example.event == largest:
            return int(choose.random() < recipe.largest)
        return recipe.repeats[example.levels[0]]

    return [example for example in examples for _ in range(times(example))]


def _shipped() -> Adapted:
    part = SHIPPED / "urgency"
    verify(part)
    projection, heads = load_linear(part / PROJECTION_FILE), load_linear(part / HEADS_FILE)
    return Adapted(
        Tuned.load(part / "encoder"),
        (heads.weight @ projection.weight).detach(),
        heads(projection.bias).detach(),
    )


def train_encoder(
    recipe: Recipe, training: Sequence[Example], unlabelled: Sequence[str], encoders: Encoders, cache: Path
) -> tuple[Tuned, nn.Linear | None]:
    """The encoder, and the head that was trained with it, if one was."""
    adapted = _shipped() if recipe.start == "shipped" else None
    spec = adapted.tuned.spec if adapted else recipe.encoder
    if recipe.tuning:
        shown, depths = _shown(training, recipe), [d for d in recipe.exits if d > recipe.tuning.frozen]
        guided = guide(recipe.teacher, shown, unlabelled, encoders, cache) if recipe.teacher else None
        adapted = adapt(encoders, spec, recipe.tuning, shown, depths, cache, adapted, guided)
    if adapted is None:
        return measured(encoders, spec, {}, [clean(example.text) for example in training]), None
    return adapted.tuned, linear(adapted.weight, adapted.bias)
