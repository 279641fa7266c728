"""`tocsin train dialect`: from a recipe and labelled texts to a bundle's dialect part."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core.dialects import COUNTRIES
from ...core.errors import InputError
from ...models.bundle import seal, write_json
from ...models.dialect.members import Members
from ...models.dialect.spec import MODEL_FILE, ModelSpec, Vote
from ...models.encoder.engine import Encoders
from ...models.ngrams import Floats, Integers
from .calibration import calibrate, favour_rare
from .choosing import Trial, choose, macro_f1
from .examples import Examples, cleaned, province_folds, random_folds
from .field import check_unlabelled, entrants
from .learners import Reals
from .recipe import Ensemble, Recipe
from .reference import write_reference
from .selftrain import surest
from .workshop import Workshop

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Data:
    countries: Examples
    varieties: Examples | None = None
    """Labelled `standard` or `dialect`."""
    unlabelled: Sequence[str] = ()
    unseen: Sequence[str] = ()
    """Texts kept for evaluation. No member trains on one that equals any of them."""


@dataclass(frozen=True)
class _Chosen:
    vote: Vote
    held: Examples
    logs: Floats
    """The vote on `held`, by members that had not seen them."""


@dataclass(frozen=True)
class _Builder:
    recipe: Recipe
    unlabelled: Sequence[str]
    part: Members
    workshop: Workshop

    def ensemble(
        self, target: str, ensemble: Ensemble, examples: Examples, folds: Integers, prior: Reals
    ) -> _Chosen:
        """Choose the vote on fold 0, and put its members into the part.

        The members that refit are tried on any further folds too, which gives calibration more to go on.
        """
        workshop = replace(self.workshop, labels=examples.names())
        training, held = examples[folds != 0], examples[folds == 0]
        field = {
            f"{target}-{entrant.name}": entrant
            for member in ensemble.members
            for entrant in entrants(workshop, member, training, held, self.unlabelled, self.recipe.parts)
        }
        scores = {name: workshop.scores(entrant.key, held.texts) for name, entrant in field.items()}
        trial = Trial(workshop.labels, scores, held.indices(workshop.labels), prior)
        manual = {name: entrant.recipe.weight for name, entrant in field.items() if entrant.recipe.weight}
        vote = choose(trial, ensemble.vote, search=ensemble.search, manual=manual)
        for name, own in scores.items():
            log.info("Held-out macro-F1 of %s: %.1f", name, 100 * macro_f1(trial.truth, own.argmax(1)))

        logs, refitted = [trial.logs(vote)], [name for name in vote.members if field[name].refits]
        if refitted and folds.max():
            lesser = replace(trial, scores={name: scores[name] for name in refitted})
            their_vote = choose(lesser, ensemble.vote, search=False, manual=manual)
            for fold in range(1, folds.max() + 1):
                more, rest = examples[folds == fold], examples[folds != fold]
                keys = {name: workshop.fit(field[name].recipe.learner, rest) for name in refitted}
                scores = {name: workshop.scores(key, more.texts) for name, key in keys.items()}
                logs.append(replace(trial, scores=scores).logs(their_vote))
                held += more
        for name in vote.members:
            key = workshop.fit(field[name].recipe.learner, examples) if name in refitted else field[name].key
            workshop.deliver(key, self.part, name)
        return _Chosen(vote, held, np.concatenate(logs))

    def even(
        self, target: str, ensemble: Ensemble, examples: Examples, pseudo: Examples | None = None
    ) -> Vote:
        """A vote that takes all labels as equally common, chosen on one random fold of the true ones."""
        folds = np.where(random_folds(examples, self.recipe.folds) == 0, 0, -1)
        if pseudo:
            examples, folds = examples + pseudo, np.append(folds, np.full(len(pseudo), -1))
        return self.ensemble(target, ensemble, examples, folds, np.ones(len(examples.names()))).vote

    def gate(self, ensemble: Ensemble, varieties: Examples, texts: Sequence[str]) -> Vote:
        """Labelled Standard Arabic is mostly news. Its everyday kind is learnt from the surest of `texts`."""
        workshop, known = replace(self.workshop, labels=varieties.names()), set(varieties.texts)
        texts = [text for text in texts if text not in known]
        first = workshop.fit(ensemble.members[0].learner, varieties)
        return self.even(
            "standard", ensemble, varieties, surest(texts, workshop.scores(first, texts), workshop.labels)
        )


def _check(examples: Examples, what: str, least: int) -> None:
    counts = Counter(examples.labels.tolist())
    if len(counts) < 2 or min(counts.values()) < least:
        rarest = sorted(counts, key=counts.__getitem__)[:5]
        found = ", ".join(f"{counts[name]} of {COUNTRIES.get(name, name)}" for name in rarest) or "none"
        raise InputError(
            f"Training needs two {what} or more, each with {least} different texts. There are {found}."
        )


def _varieties(data: Data, countries: Examples, least: int) -> Examples:
    if data.varieties is None:
        raise InputError(
            "The recipe has a gate, to show no dialect for Standard Arabic. Add --standard FILE, "
            "with texts whose `dialect` column is `msa`."
        )
    varieties = cleaned(data.varieties, ["shared", "repeats"], data.unseen)
    # Examples of Standard Arabic alone will do: the texts with a country then stand for dialect.
    if varieties.names() == ["standard"]:
        varieties += replace(countries, labels=np.full(len(countries), "dialect"))
    _check(varieties, "varieties (`msa` and another)", least)
    return varieties


def _prior(examples: Examples, folds: Integers) -> Reals:
    """A file that is never held out, such as one with 1,000 texts a country, cannot say what is common."""
    names, usual = examples.names(), examples[np.isin(examples.sources, examples.sources[folds >= 0])]
    counts = np.bincount(usual.indices(names), minlength=len(names)) + 1
    return np.asarray(counts / counts.sum())


def build(recipe: Recipe, data: Data, part: Path, encoders: Encoders, cache: Path) -> None:
    """Fill the empty folder `part`. Fitted members stay in `cache`, and a second run reuses them."""
    countries = cleaned(data.countries, recipe.duplicates, data.unseen)
    log.info("Kept %s of %s texts.", f"{len(countries):,}", f"{len(data.countries):,}")
    _check(countries, "countries", recipe.folds)
    varieties = _varieties(data, countries, recipe.folds) if recipe.standard else None
    for ensemble in recipe.ensembles:
        check_unlabelled(ensemble.members, data.unlabelled, recipe.parts)

    builder = _Builder(
        recipe, data.unlabelled, Members(part, encoders), Workshop.at(cache, encoders, countries)
    )
    folds, labels, provinces = (
        province_folds(countries, recipe.folds),
        countries.names(),
        countries.by_province(),
    )
    prior = _prior(countries, folds)
    country = builder.ensemble("country", recipe.country, countries, folds, prior)
    truth = country.held.indices(labels)
    favour = favour_rare(labels, country.logs, truth, prior) if recipe.favour_rare else [1.0] * len(labels)
    country_curves, region_curves = calibrate(labels, favour, country.logs, truth)
    province = standard = None
    if recipe.province and len(provinces.names()) > 1:
        province = builder.even("province", recipe.province, provinces)
    if recipe.standard and varieties:
        standard = builder.gate(recipe.standard, varieties, countries.texts.tolist())
    spec = ModelSpec(
        country=country.vote,
        province=province,
        standard=standard,
        favour=favour,
        country_curves=country_curves,
        region_curves=region_curves,
        show_from=recipe.show_from,
    )
    write_json(part / MODEL_FILE, spec)
    write_reference(part, country.held.texts, truth, country.logs, countries.texts)
    seal(part)
