"""A larger encoder that knows one language, and whose answers the served encoder is taught to give.

On a few thousand labels the large one generalises far better to a new disaster. The small one learns that
from its answers to many more texts, and carries it over to its other languages.
"""

import hashlib
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch.nn import functional

from ...core.errors import InputError
from ...core.language import detect
from ...models.encoder.engine import Encoder, Encoders
from ...models.urgency.cleaning import clean
from .adapt import Guide, adapt
from .labels import Example, practice_posts
from .lexical import fit_lexical
from .recipe import TeacherRecipe
from .survey import survey


def _telling(encoder: Encoder, examples: Sequence[Example], posts: list[str], count: int) -> list[str]:
    """`count` of `posts`: two thirds whose words most suggest a level above 0, and the rest at random."""
    if len(posts) <= count:
        return posts
    levels = np.array([example.levels[0] for example in examples])
    above = levels > levels.min()
    lexical = fit_lexical(encoder.tokenize([clean(example.text) for example in examples]).firsts(), above)
    order = np.argsort(-lexical.logits(encoder.tokenize(posts).firsts()), kind="stable").tolist()
    likely = 2 * count // 3
    return [posts[row] for row in order[:likely] + random.Random(0).sample(order[likely:], count - likely)]


def _spliced(notable: Sequence[str], others: Sequence[str], count: int) -> list[str]:
    """The start of one post and the end of another. Few real posts lie so near a line."""
    choose, texts = random.Random(0), []
    for _ in range(count if notable else 0):
        first, second = choose.sample([choose.choice(notable).split(), choose.choice(others).split()], 2)
        kept = round(len(first) * choose.uniform(0.4, 1)), round(len(second) * choose.uniform(0, 0.6))
        texts.append(" ".join(first[: kept[0]] + second[kept[1] :]))
    return texts


def guide(
    recipe: TeacherRecipe,
    shown: Sequence[Example],
    unlabelled: Sequence[str],
    encoders: Encoders,
    cache: Path,
) -> Guide:
    """Train the teacher on the examples in its language, and take its answers to those and to other texts."""
    own = [e for e in shown if not e.translation and (e.lang or detect(clean(e.text))) == recipe.language]
    if len({example.urgent for example in own}) < 2:
        raise InputError(f"The teacher needs urgent rows, and others, in its language: {recipe.language}.")
    teacher = adapt(encoders, recipe.encoder, recipe.tuning, own, (), cache)
    encoder = encoders.build(teacher.tuned.spec, teacher.tuned.tensors)

    def readable(texts: Sequence[str]) -> list[str]:
        return [text for text in dict.fromkeys(map(clean, texts)) if detect(text) == recipe.language]

    known = list(dict.fromkeys([*(clean(e.text) for e in own), *readable([e.translation for e in shown])]))
    written = practice_posts() if recipe.language == "en" else []
    practice = [clean(text) for text, _ in written]
    originals = {clean(original): clean(text) for text, original in written if original}
    practice += _telling(encoder, own, readable(unlabelled), recipe.unlabelled)
    notable = [clean(example.text) for example in own if example.levels[0] > 0]
    practice += _spliced(notable, [*practice, *notable], recipe.splices)

    folder = cache / f"teacher-{hashlib.sha256(teacher.weight.numpy().tobytes()).hexdigest()[:12]}"
    pooled = survey(encoder, known + practice, [encoder.depth], folder).pooled[encoder.depth].float()
    states = pooled - pooled.mean(0)
    rows = {text: row for row, text in enumerate(known + practice)}
    return Guide(
        rows | {original: rows[text] for original, text in originals.items()},
        functional.linear(pooled, teacher.weight, teacher.bias),
        states / states.std(),
        [*practice, *originals],
    )
