"""Invented posts in four dialects and in Standard Arabic, and a model trained on them."""

import csv
import random

import msgspec
import pytest

from tocsin.core.settings.model import ModelSettings
from tocsin.models import dialect
from tocsin.models.encoder.engine import Encoders
from tocsin.trainer.dialect.build import Data, build
from tocsin.trainer.dialect.examples import Examples
from tocsin.trainer.dialect.recipe import Recipe

OWN = {
    "EG": "عايز دلوقتي ازاي مفيش بتاع اوي كده النهارده",
    "IQ": "شلون هسه ماكو كلش اريد هواي وياي باجر",
    "LY": "توا نبي هلبا شن حوش واجد باهي احني",
    "MA": "دابا بزاف ديال بغيت واش كاين عافاك والو",
    "msa": "سوف الذين لقد ينبغي لدينا حيث ليس نرجو",
}
COMMON = "بيت مطر طريق مدرسة خبز جسر سوق ليل بحر جبل ولد باب شارع نهر"
TOWNS = ["الشمال", "الجنوب", "الشرق"]


class Posts:
    def texts(self, variety, count, seed=0):
        choose = random.Random(f"{variety}{seed}").choices
        return [
            " ".join(choose(OWN[variety].split(), k=3) + choose(COMMON.split(), k=3)) for _ in range(count)
        ]

    def rows(self, count=60, seed=0):
        return [
            (f"{text} {TOWNS[at % 3]}", country, f"{country.lower()}_Town-{at % 3}")
            for country in ("EG", "IQ", "LY", "MA")
            for at, text in enumerate(self.texts(country, count, seed))
        ]

    def examples(self, count=60, seed=0):
        texts, countries, provinces = zip(*self.rows(count, seed), strict=True)
        return Examples.of(texts, countries, "invented", provinces)

    def write(self, path, rows, header=("text", "country", "province"), **options):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, **options).writerows([header, *rows])
        return path


@pytest.fixture(scope="session")
def posts():
    return Posts()


@pytest.fixture(scope="session")
def encoders():
    return Encoders(ModelSettings(device="cpu", precision="fp32"))


@pytest.fixture(scope="session")
def member():
    def make(kind, name=None, **fields):
        return {
            "name": name or kind,
            "kind": kind,
            "ngrams": {"bits": 12},
            "min_texts": 1,
            "trees": 8,
        } | fields

    return make


@pytest.fixture(scope="session")
def trained(posts, encoders, tmp_path_factory):
    """`trained(recipe)` gives a part's folder, and its model."""
    cache = tmp_path_factory.mktemp("cache")

    def train(recipe, countries=None):
        part = tmp_path_factory.mktemp("bundle") / "dialect"
        part.mkdir()
        varieties = Examples.of(posts.texts("msa", 80), ["standard"] * 80, "invented")
        data = Data(countries or posts.examples(), varieties, posts.examples(40, seed=7).texts.tolist())
        build(msgspec.convert({"folds": 3, "parts": 2} | recipe, Recipe), data, part, encoders, cache)
        return part, dialect.load(part, encoders)

    return train


@pytest.fixture(scope="session")
def served(trained, member):
    bayes = {"members": [member("naive-bayes")]}
    return trained(
        {"country": {"members": [member("svm"), member("naive-bayes")]}, "province": bayes, "standard": bayes}
    )


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    from tiny import tiny_encoder

    return str(tiny_encoder(tmp_path_factory.mktemp("bert"), layers=1, width=64))
