"""A recipe: what `tocsin train urgency` builds."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ...core.errors import InputError
from ...models.encoder.spec import EncoderSpec
from ..finetune import Tuning
from .paper.recipe import ClassifierRecipe

RECIPES = Path(__file__).parent / "recipes"


class EncoderRecipe(Struct, frozen=True, tag="encoder", tag_field="kind", forbid_unknown_fields=True):
    """The head that also gives the level and the needs."""

    name: str = "encoder"


class LexicalRecipe(Struct, frozen=True, tag="lexical", tag_field="kind", forbid_unknown_fields=True):
    name: str = "lexical"


class TeacherRecipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    encoder: EncoderSpec
    tuning: Tuning = Tuning()
    language: str = "en"
    unlabelled: Annotated[int, Meta(ge=0)] = 6000
    """The most unlabelled posts that it answers, for the encoder to learn from."""
    splices: Annotated[int, Meta(ge=0)] = 4000
    """How many texts it answers that are joined from parts of two posts."""


class Recipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    members: Annotated[tuple[EncoderRecipe | LexicalRecipe | ClassifierRecipe, ...], Meta(min_length=1)]
    encoder: EncoderSpec = EncoderSpec(layers=10)
    tuning: Tuning | None = None
    """Unset, the encoder stays as published, and only its head is trained."""
    teacher: TeacherRecipe | None = None
    start: Literal["published", "shipped"] = "published"
    """`shipped` goes on from the shipped adapter and head, so that a few labels add to what those know."""
    written: Annotated[float, Meta(ge=0, le=1)] = 1.0
    """The share of Tocsin's written examples to train on, beside the given ones."""
    originals: Annotated[float, Meta(ge=0, le=1)] = 1.0
    """The share of the untranslated `original` texts to train on, beside their translations."""
    repeats: tuple[int, int, int, int] = (1, 1, 1, 1)
    """How often in an epoch a real post of each level is shown, if it is not of the event with most pleas."""
    largest: Annotated[float, Meta(ge=0, le=1)] = 1.0
    """The share of the posts of the event with most pleas that are shown."""
    reference_events: tuple[str, ...] = ()
    """Kept out of training, to measure with, and to judge retrained models by."""
    recall_weight: Annotated[float, Meta(ge=0)] = 1.6
    """The beta of the F-score that the members' lines are set for, together. 0 leaves each at even odds."""
    gravity: Annotated[float, Meta(ge=1)] = 10
    """How many times the odds of level 3 count in the encoder's vote."""
    exits: tuple[int, ...] = ()
    """After which layers a plain post may leave; 0 is the screen."""
    unlabelled: int = 40_000
    """The most unlabelled posts from which the exits learn."""


def read_recipe(name: str) -> Recipe:
    """`name` is a file, or one of the recipes that come with Tocsin."""
    path = Path(name) if Path(name).is_file() else RECIPES / f"{name}.toml"
    if not path.is_file():
        known = ", ".join(sorted(recipe.stem for recipe in RECIPES.glob("*.toml")))
        raise InputError(f"There is no recipe {name}. Give a TOML file, or one of: {known}.")
    try:
        recipe = msgspec.toml.decode(path.read_text("utf-8-sig"), type=Recipe)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The recipe {path} is wrong: {error}") from None
    names = [member.name for member in recipe.members]
    if len(set(names)) < len(names) or not all(name.replace("-", "_").isidentifier() for name in names):
        raise InputError(
            f"The recipe {path} is wrong: each member needs its own name, of letters, digits, _ and -."
        )
    if recipe.teacher and not recipe.tuning:
        raise InputError(f"The recipe {path} is wrong: with a teacher it needs [tuning].")
    if list(recipe.exits) != sorted(set(recipe.exits)) or not all(
        0 <= d < (recipe.encoder.layers or 0) for d in recipe.exits
    ):
        raise InputError(f"The recipe {path} is wrong: exits must rise, and lie below encoder.layers.")
    return recipe
