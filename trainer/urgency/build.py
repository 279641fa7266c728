"""Building the urgency part of a bundle from a recipe."""

import logging
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.assessment import NEEDS, URGENT_LEVEL
from ...core.errors import InputError
from ...core.language import detect
from ...models.bundle import seal, verify, write_json
from ...models.encoder.engine import Encoders
from ...models.urgency import cleaning
from ...models.urgency.ensemble import as_bytes
from ...models.urgency.members import load_member
from ...models.urgency.outputs import odds_from
from ...models.urgency.spec import (
    CLEANING_FILE,
    HEADS_FILE,
    PROJECTION_FILE,
    SPEC_FILE,
    UrgencySpec,
    Voter,
)
from .encoder import recipe_folds, train_encoder
from .heads import factor, fit_head, save_linear
from .labels import Example, Targets, practice_posts
from .lexical import as_in_a_new_event, fit_lexical, save_lexical
from .lines import draw_lines, importance
from .memory import FOLDS, Memory
from .paper.member import train_member
from .paper.recipe import ClassifierRecipe
from .recipe import EncoderRecipe, LexicalRecipe, Recipe
from .shortcuts import fit_shortcuts
from .survey import survey

log = logging.getLogger(__name__)


def build(
    recipe: Recipe,
    examples: Sequence[Example],
    unlabelled: Sequence[str],
    part: Path,
    encoders: Encoders,
    cache: Path,
) -> None:
    """Write a sealed part into the empty folder `part`. The slow stages are kept in `cache`."""
    if not unlabelled and any(isinstance(m, ClassifierRecipe) and m.self_training for m in recipe.members):
        raise InputError("The recipe self-trains. Give it posts with --unlabelled.")
    folds = recipe_folds(recipe, examples)
    labelled = [*folds.training, *folds.calibration, *folds.reference]
    training, calibration, reference = np.split(
        np.arange(len(labelled)), np.cumsum([len(folds.training), len(folds.calibration)])
    )
    log.info(
        "%d examples to train on, %d to set thresholds, %d for reference; %d of them are Tocsin's own",
        *map(len, (training, calibration, reference)),
        sum(example.written for example in labelled),
    )
    targets, weights = Targets.of(labelled), importance(labelled)
    cleaned = [cleaning.clean(example.text) for example in labelled]
    depths = [depth for depth in recipe.exits if depth]

    others = sorted(set(map(cleaning.clean, unlabelled)).difference(cleaned))
    others = random.Random(0).sample(others, len(others))
    tuned, head = train_encoder(recipe, folds.training, others, encoders, cache)
    tuned.save(part / "encoder")
    encoder = encoders.open(part / "encoder")

    others = others[: recipe.unlabelled if recipe.exits else 0]
    # The held-out examples, and a fifth of the unlabelled posts, show where each exit is safe.
    held_out = np.r_[np.arange(len(labelled)) >= len(training), np.arange(len(others)) % 5 == 0]
    if recipe.exits and recipe.written == 1:  # real traffic has too few pleas to teach the exits
        others += [cleaning.clean(original or text) for text, original in practice_posts()]
    texts = [*(example.text for example in labelled), *others]
    seal(part)
    surveyed = survey(
        encoder, cleaned + others, [*depths, encoder.depth], cache / f"survey-{verify(part).digest()}"
    )
    pooled = surveyed.pooled[encoder.depth].float()
    head = head or fit_head(pooled[training], targets[training])
    projection, heads = factor(head, pooled)
    save_linear(part / PROJECTION_FILE, projection)
    save_linear(part / HEADS_FILE, heads)
    write_json(part / CLEANING_FILE, cleaning.VERSION)
    outputs = head(pooled).numpy()

    columns = []
    for member in recipe.members:
        log.info("Member: %s", member.name)
        folder = part / "members" / member.name
        if isinstance(member, EncoderRecipe):
            columns.append(odds_from(outputs, URGENT_LEVEL))
        elif isinstance(member, LexicalRecipe):
            tokens, events = surveyed.tokens, [example.event for example in labelled]
            lexical = fit_lexical(tokens.take(training), targets.urgent)
            save_lexical(lexical, folder)
            columns.append(
                as_in_a_new_event(
                    lexical.logits(tokens), tokens, targets.urgent, events, training, calibration
                )
            )
        else:
            train_member(member, folds.training, unlabelled, folder, encoders, cache)
            columns.append(load_member(folder, encoders).logits(texts))
    odds = np.stack(columns, 1)
    voters = tuple(
        Voter(name=m.name, kind=str(m.__struct_config__.tag), line=0, weight=0) for m in recipe.members
    )
    urgency = UrgencySpec(
        voters=voters, bias=0, warning=0, extreme=0, needs=(0,) * len(NEEDS), gravity=recipe.gravity
    )
    urgency = draw_lines(
        urgency,
        outputs[calibration],
        odds[calibration],
        targets[calibration],
        weights[calibration],
        recipe.recall_weight,
    )

    languages = np.array([detect(text) for text in cleaned + others])
    if recipe.exits:
        held_out = np.pad(held_out, (0, len(texts) - len(held_out)))
        urgency = fit_shortcuts(urgency, recipe.exits, encoder, surveyed, outputs, languages, held_out, part)
    features = as_bytes(projection(pooled[: len(labelled)]).numpy())
    for fold, rows in zip(FOLDS, (training, calibration, reference), strict=True):
        codes = [labelled[row].lang or languages[row] for row in rows]
        Memory(features[rows], odds[rows], targets[rows], weights[rows], codes).save(part, fold)
    write_json(part / SPEC_FILE, urgency)
    seal(part)
