"""Making sure that what new heads would flag reaches them, past a screen and exits taught by the old ones."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from msgspec import structs

from ...core.assessment import URGENT_LEVEL
from ...core.language import detect
from ...models.encoder.engine import Encoder
from ...models.urgency.cleaning import clean
from ...models.urgency.outputs import odds_from
from ...models.urgency.reader import load_linear
from ...models.urgency.shortcuts import Shortcuts, leaving, strange
from ...models.urgency.spec import HEADS_FILE, PROJECTION_FILE, SHORTCUTS_FILE, UrgencySpec
from ..urgency.distil import guesses, screen_student, teach
from ..urgency.folds import split
from ..urgency.labels import written_examples
from ..urgency.shortcuts import exit_student, save_shortcuts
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
    line = min(voter.line for voter in spec.voters if voter.kind == "encoder")
    shortcuts = Shortcuts.load(part / SHORTCUTS_FILE)
    projection, heads = (load_linear(part / name) for name in (PROJECTION_FILE, HEADS_FILE))
    written = [example.text for example in split(written_examples()).training]
    cleaned = list(map(clean, [*texts, *random.Random(0).sample(written, _REHEARSED)]))
    surveyed = survey(encoder, cleaned, [*(r.depth for r in spec.exits if r.depth), encoder.depth], cache)
    outputs = heads(projection(surveyed.pooled[encoder.depth].float())).numpy()
    familiar = np.isin(list(map(detect, cleaned)), spec.languages)
    familiar &= ~strange(shortcuts.screen.known.numpy(), surveyed.tokens)

    torch.manual_seed(0)
    every, rules, rescued = np.arange(len(cleaned)), [], set[int]()
    for rule in spec.exits:
        module = shortcuts.exits[str(rule.depth)] if rule.depth else shortcuts.screen
        student = (
            exit_student(module, surveyed.pooled[rule.depth])
            if rule.depth
            else screen_student(shortcuts.screen, encoder, surveyed.tokens)
        )
        pleas = (odds_from(outputs, URGENT_LEVEL) >= line) & (familiar | rule.strangers)
        guessed, below = guesses(student, every), rule.urgent
        missed = np.flatnonzero((pleas & leaving(rule, guessed, 0))[: len(texts)])
        if len(missed):
            rescued.update(missed.tolist())
            guessed[missed] = outputs[missed]
            again = np.resize(missed, max(len(missed), int(_MISSED_SHARE * len(every))))
            teach(module, student, guessed, np.append(every, again), _EPOCHS, _RATE)
            guessed = guesses(student, every)
            still = guessed[pleas & leaving(rule, guessed, 0)]
            below = odds_from(still, URGENT_LEVEL).min(initial=below + _CLEARANCE) - _CLEARANCE
        rules.append(structs.replace(rule, urgent=round(float(below), 2)))
    if rescued:
        save_shortcuts(shortcuts, part)
    return structs.replace(spec, exits=tuple(rules)), len(rescued)
