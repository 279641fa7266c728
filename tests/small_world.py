"""Invented posts whose labels follow from one word, and a small real bundle that is trained on them."""

import random

import msgspec
from tiny import tiny_encoder

from tocsin.models.encoder.engine import Encoders
from tocsin.trainer.dialect import build as dialect
from tocsin.trainer.dialect.examples import Examples
from tocsin.trainer.dialect.recipe import Recipe as DialectRecipe
from tocsin.trainer.urgency.build import build
from tocsin.trainer.urgency.labels import Example
from tocsin.trainer.urgency.recipe import Recipe

FILLER = "the our this that here there today now people house road town street with from have are and".split()  # noqa: SIM905
PLEAS, CALM = ("trapped", "bleeding", "help"), ("thanks", "school", "morning")
NEW_PLEA = "boat"
"""Beside a calm word, in the new disaster. Training has never seen it, and takes such a post for calm."""

ARABIC = "الناس البيت الطريق اليوم المدينة الماء الشارع الليل المطر الجسر السوق الصباح الخبر النهر".split()  # noqa: SIM905
MARKERS = {"EG": "دلوقتي", "LY": "هلبا", "IQ": "هسه"}
NEW_MARKER = "باهي"
"""Libyan, and unknown to the model."""


def sentences(count, words, seed, filler=FILLER):
    chance = random.Random(f"{words} {seed}")
    return [
        " ".join([*chance.sample(filler, 3), chance.choice(words), *chance.sample(filler, 2)])
        for _ in range(count)
    ]


def missed_pleas(count, seed=0):
    return sentences(count, [f"{NEW_PLEA} {word} {NEW_PLEA}" for word in CALM], seed)


def arabic(count, word, seed=0):
    return sentences(count, [word], seed, ARABIC)


def small_bundle(folder):
    bundle, encoders = folder / "bundle", Encoders()
    examples = [
        Example(text=text, levels=(level,), event=str(n % 5), lang="en" if n % 3 else "fr")
        for level, words in ((3, PLEAS), (0, CALM))
        for n, text in enumerate(sentences(1400, words, "training"))
    ]
    recipe = {
        "members": [{"kind": "lexical"}, {"kind": "encoder"}],
        "encoder": {"name": str(tiny_encoder(folder / "encoder", layers=2)), "layers": 2},
        "written": 0,
        "reference_events": ["0"],
        "exits": [0, 1],
    }
    for name in ("urgency", "dialect"):
        (bundle / name).mkdir(parents=True)
    build(msgspec.convert(recipe, Recipe), examples, [], bundle / "urgency", encoders, folder / "cache")

    rows = [(text, code) for code, word in MARKERS.items() for text in arabic(200, word, "training")]
    members = [{"name": "bayes", "kind": "naive-bayes", "ngrams": {"bits": 12}}]
    recipe = msgspec.convert({"country": {"members": members, "vote": "soft"}}, DialectRecipe)
    data = dialect.Data(Examples.of(*zip(*rows, strict=True), "invented"))
    dialect.build(recipe, data, bundle / "dialect", encoders, folder / "cache")
    return bundle
