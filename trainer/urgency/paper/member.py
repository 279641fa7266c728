"""A member of the paper's kind, from its recipe to its folder in a bundle."""

import logging
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ....core.errors import InputError
from ....models.bundle import write_arrays, write_json
from ....models.encoder.engine import Encoders
from ....models.encoder.spec import EncoderSpec
from ....models.urgency.paper.classifiers import Inputs
from ....models.urgency.paper.contextual import Contextual
from ....models.urgency.paper.preprocessing import CLEANERS, language_of
from ....models.urgency.paper.spec import SPEC_FILE, MemberSpec, classifier_file
from ....models.urgency.paper.vectors import WordVectors
from ...unanimous import Rows
from ..folds import check_enough
from ..labels import Example
from .classifiers import Learner
from .cross_lingual import read_parallel, shared_space
from .encoded import encoded
from .recipe import ClassifierRecipe, CrossLingual, FromEncoder, FromFile, InDomain
from .word_vectors import read_vectors, train_vectors, weighted

__all__ = ["ClassifierRecipe", "language", "train_member"]

log = logging.getLogger(__name__)

# Self-training draws on at most so many posts for each that it has room for: encoding them is dear.
_POOL = 2


def language(example: Example) -> str:
    return example.lang.partition("-")[0] or language_of(example.text)


def _word_vectors(
    features: FromFile | InDomain | CrossLingual, labelled: list[str], others: list[str], cache: Path
) -> WordVectors:
    if isinstance(features, FromFile):
        return weighted(read_vectors(Path(features.path), features.words), labelled)
    posts = labelled + others
    if isinstance(features, InDomain):
        return weighted(train_vectors(posts, features.dimensions, features.epochs, cache), labelled)
    parallel = read_parallel([Path(path) for path in features.parallel])
    code = language_of(" ".join(parallel.other[:1000]))
    found = [language_of(post) for post in posts]

    def side(path: str | None, sentences: list[str], wanted: str) -> WordVectors:
        if path:
            return read_vectors(Path(path), features.words)
        texts = sentences + [post for post, its in zip(posts, found, strict=True) if its == wanted]
        return train_vectors(texts, features.dimensions, features.epochs, cache)

    english = weighted(side(features.english, parallel.english, "en"), labelled)
    return shared_space(english, side(features.other, parallel.other, code), parallel, features.mapping)


def train_member(
    recipe: ClassifierRecipe,
    examples: Sequence[Example],
    unlabelled: Sequence[str],
    folder: Path,
    encoders: Encoders,
    cache: Path,
) -> None:
    """Write into `folder` what `models.urgency.paper.load` reads. Texts are given as they were written."""
    features, plan = recipe.features, recipe.self_training
    if recipe.trains_on:
        examples = [example for example in examples if language(example) in recipe.trains_on]
        unlabelled = [text for text in unlabelled if language_of(text) in recipe.trains_on]
        try:
            check_enough(examples)
        except InputError as error:
            raise InputError(
                f"The member {recipe.name} trains on {', '.join(recipe.trains_on)} alone. {error}"
            ) from None
    cleaning = features.cleaning if isinstance(features, FromEncoder) else "paper"
    labelled = [CLEANERS[cleaning](example.text) for example in examples]
    others = sorted(set(map(CLEANERS[cleaning], unlabelled)).difference(labelled, [""]))
    random.Random(0).shuffle(others)
    pool = others[: _POOL * max(0, plan.size - len(labelled))] if plan else []
    if plan and not others:
        raise InputError(
            f"The member {recipe.name} self-trains, and has no unlabelled posts that it can learn from. "
            "Give some with --unlabelled, or take self_training out of the recipe."
        )

    inputs: Inputs
    encoder = None
    if isinstance(features, FromEncoder):
        spec = EncoderSpec(name=features.name, revision=features.revision, layers=features.layers)
        encoder = Contextual(spec, encoders)
        inputs = encoded(encoder, labelled + pool, cache)
    else:
        _word_vectors(features, labelled, others, cache).save(folder)
        inputs = WordVectors.load(folder)(labelled + pool)
        if not inputs.lengths.any():
            raise InputError(f"The member {recipe.name} has a vector for no word of its posts.")

    learner = Learner(recipe.classifier, inputs, encoders.hardware.device)
    rows = Rows.labelled(np.array([example.urgent for example in examples]))
    if plan:
        trained = learner.self_train(rows, len(pool), plan, recipe.seed)
        classifiers, rows = trained.classifiers, trained.rows
    else:
        classifiers = (learner.fit(recipe.seed, rows),)
    log.info(
        "Member %s: %d labelled and %d pseudo-labelled posts",
        recipe.name,
        len(labelled),
        len(rows) - len(labelled),
    )
    for index, classifier in enumerate(classifiers):
        write_arrays(folder / classifier_file(index), classifier.arrays)
    member = MemberSpec(
        classifier=recipe.classifier,
        count=len(classifiers),
        cleaning=cleaning,
        encoder=encoder.spec if encoder else None,
        votes_on=recipe.votes_on,
    )
    write_json(folder / SPEC_FILE, member)
