"""A recipe: the TOML file that says how a dialect model is made. docs/dialect.md describes each field."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, structs

from ...core.errors import InputError
from ...models.dialect.spec import Method
from ...models.dialect.text import Normaliser
from ...models.encoder.spec import EncoderSpec
from ...models.ngrams import Ngrams
from ..finetune import Tuning

SHIPPED = Path(__file__).parent / "recipes"
# The search over subsets tries every one.
MAX_MEMBERS = 12

Duplicates = Literal["platforms", "shared", "repeats"]
Positive = Annotated[float, Meta(gt=0)]


class Learner(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that decides a member's weights, but for its data."""

    kind: Literal["svm", "nb-svm", "naive-bayes", "logistic", "boosting", "encoder"]
    normaliser: Normaliser = "folded"
    balance: bool = True
    sources: dict[str, Annotated[float, Meta(ge=0)]] = {}
    mix: Literal["none", "plain", "rare"] = "none"
    ngrams: Ngrams = Ngrams(bits=21)
    min_texts: Annotated[int, Meta(ge=1)] = 3
    cost: Positive = 0.05
    smoothing: Positive = 0.1
    trees: Annotated[int, Meta(ge=1)] = 100
    keep: Annotated[int, Meta(ge=1)] = 600_000
    encoder: EncoderSpec = EncoderSpec()
    tuning: Tuning = Tuning()


class MemberRecipe(Learner, frozen=True, kw_only=True):
    name: Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9-]*$")]
    weight: Positive | None = None
    refit: bool = True
    self_train: bool = False

    @property
    def learner(self) -> Learner:
        return Learner(**{field: getattr(self, field) for field in Learner.__struct_fields__})


class Ensemble(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    members: Annotated[list[MemberRecipe], Meta(min_length=1)]
    vote: Method = "stacked"
    search: bool = False

    def __post_init__(self) -> None:
        if len({member.name for member in self.members}) < len(self.members):
            raise ValueError("two members have the same name")


class Recipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    country: Ensemble
    province: Ensemble | None = None
    standard: Ensemble | None = None
    baselines: list[MemberRecipe] = []
    duplicates: list[Duplicates] = msgspec.field(default_factory=lambda: ["platforms", "shared", "repeats"])
    folds: Annotated[int, Meta(ge=2)] = 5
    parts: Annotated[int, Meta(ge=1)] = 5
    favour_rare: bool = True
    show_from: Annotated[float, Meta(ge=0, le=1)] = 0.8

    @property
    def ensembles(self) -> list[Ensemble]:
        return [ensemble for ensemble in (self.country, self.province, self.standard) if ensemble]

    def __post_init__(self) -> None:
        if self.standard and any(member.self_train for member in self.standard.members):
            raise ValueError("the gate takes no `self_train`: it always learns from the texts with a country")
        for ensemble in self.ensembles:
            count = sum(1 + self.parts * member.self_train for member in ensemble.members)
            if ensemble.search and count > MAX_MEMBERS:
                raise ValueError(f"`search` takes {MAX_MEMBERS} members at most, and each round is one")


def read_recipe(name: str, encoder: str | None = None) -> Recipe:
    """A shipped recipe by its name, or any by its path. `encoder` replaces the one that its members name."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    try:
        recipe = msgspec.toml.decode(shipped.get(name, Path(name)).read_text("utf-8-sig"), type=Recipe)
    except OSError as error:
        raise InputError(
            f"Cannot read the recipe {name}: {error.strerror}. "
            f"Give a TOML file, or one of: {', '.join(shipped)}."
        ) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The recipe {name} is wrong: {error}") from None
    for members in (recipe.baselines, *(ensemble.members for ensemble in recipe.ensembles)):
        for at, member in enumerate(members):
            if encoder and member.kind == "encoder":
                spec = structs.replace(member.encoder, name=encoder, revision=None)
                members[at] = structs.replace(member, encoder=spec)
    return recipe
