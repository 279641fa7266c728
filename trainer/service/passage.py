"""Making sure that what new heads would flag reaches them, past a screen and exits taught by the old ones."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from msgspec import structs
from numpy.typing import NDArray

from ...core.assessment import URGENT_LEVEL
from ...core.language import detect
from ...models.encoder.engine import Encoder
from ...models.urgency.cleaning import clean
from ...models.urgency.outputs import Floats, odds_from
from ...models.urgency.reader import load_linear
from ...models.urgency.shortcuts import Audience, Shortcuts, by_depth, leaving
from ...models.urgency.spec import HEADS_FILE, PROJECTION_FILE, SHORTCUTS_FILE, Exit, UrgencySpec
from ...models.urgency.vote import own_levels
from ..urgency.distil import guesses, teach
from ..urgency.folds import split
from ..urgency.labels import written_examples
from ..urgency.shortcuts import pupil, save_shortcuts
from ..urgency.survey import survey

# Written examples that a shortcut goes over as it learns, so that it keeps its languages.
_REHEARSED = 600
# The missed pleas make up this share of a lesson.
_MISSED_SHARE = 0.05
_EPOCHS, _RATE = 20, 1e-3
# In log odds. Another precision or batch moves a guess by less.
_CLEARANCE = 0.3


def let_pleas_through(
    part: Path, spec: UrgencySpec, encoder: Encoder, texts: Sequence[str], cache: Path
) -> tuple[UrgencySpec, int]:
    """Afterwards none of `texts` that the heads in `part` flag leaves early. Also gives how many did before.

    A shortcut that lets one go is taught it, and to answer the rest as it did. Where that is not enough its
    line is lowered, which costs speed. No line is ever raised.
    """
    if not spec.exits or not texts:
        return spec, 0
    shortcuts = Shortcuts.load(part / SHORTCUTS_FILE)
    projection, heads = (load_linear(part / name) for name in (PROJECTION_FILE, HEADS_FILE))
    written = [example.text for example in split(written_examples()).training]
    cleaned = list(map(clean, [*texts, *random.Random(0).sample(written, _REHEARSED)]))
    surveyed = survey(encoder, cleaned, [*filter(None, by_depth(spec.exits)), encoder.depth], cache)
    outputs = heads(projection(surveyed.pooled[encoder.depth].float())).numpy()
    known, own = shortcuts.screen.known.numpy(), {rule.language for rule in spec.exits}
    audience = Audience.of(surveyed.tokens, list(map(detect, cleaned)), known, spec.languages, own)
    pleas = own_levels(spec, outputs) >= URGENT_LEVEL

    def lost(rule: Exit, guessed: Floats) -> NDArray[np.bool_]:
        return pleas & audience.admitted(rule.language, rule.strangers) & leaving(rule, guessed, 0)

    def lowered(rule: Exit, guessed: Floats) -> Exit:
        lowest = odds_from(guessed[lost(rule, guessed)], URGENT_LEVEL).min(initial=rule.urgent + _CLEARANCE)
        return structs.replace(rule, urgent=round(float(lowest - _CLEARANCE), 2))

    torch.manual_seed(0)
    every, exits, rescued = np.arange(len(cleaned)), [], set[int]()
    for depth, rules in by_depth(spec.exits).items():
        module, student = pupil(shortcuts, depth, encoder, surveyed)
        guessed = guesses(student, every)
        missed = np.flatnonzero(np.any([lost(rule, guessed) for rule in rules], 0)[: len(texts)])
        if len(missed):
            rescued.update(missed.tolist())
            guessed[missed] = outputs[missed]
            again = np.resize(missed, max(len(missed), int(_MISSED_SHARE * len(every))))
            teach(module, student, guessed, np.append(every, again), _EPOCHS, _RATE)
            guessed = guesses(student, every)
        exits += [lowered(rule, guessed) for rule in rules] if len(missed) else rules
    if rescued:
        save_shortcuts(shortcuts, part)
    return structs.replace(spec, exits=tuple(exits)), len(rescued)
