"""The members that a recipe puts forward for a vote, each fitted to the same texts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...core.errors import InputError
from .choosing import macro_f1
from .examples import Examples
from .recipe import MemberRecipe
from .selftrain import Round, self_train
from .workshop import Workshop


@dataclass(frozen=True)
class Entrant:
    name: str
    key: str
    recipe: MemberRecipe
    round: Round[str] | None = None

    @property
    def refits(self) -> bool:
        """A round is what it is by its choices on the held-out texts, so it is served as it stands."""
        return self.recipe.refit and self.round is None


def entrants(
    workshop: Workshop,
    member: MemberRecipe,
    training: Examples,
    held: Examples,
    unlabelled: Sequence[str],
    parts: int,
) -> Iterator[Entrant]:
    """The member, and then its rounds of self-training, which are judged on `held`."""
    learner, truth = member.learner, held.indices(workshop.labels)
    first = workshop.fit(learner, training)
    yield Entrant(member.name, first, member)
    if member.self_train:
        rounds = self_train(
            first,
            unlabelled,
            workshop.labels,
            parts=parts,
            scores=workshop.scores,
            # Only an encoder has a state to go on from; the others' two fits are one.
            fit=lambda pseudo, start: workshop.fit(
                learner, training + pseudo, start if learner.kind == "encoder" else None
            ),
            judge=lambda key: macro_f1(truth, workshop.scores(key, held.texts).argmax(1)),
        )
        for number, each in enumerate(rounds, 1):
            yield Entrant(f"{member.name}.{number}", each.model, member, each)


def check_unlabelled(members: Sequence[MemberRecipe], unlabelled: Sequence[str], parts: int) -> None:
    if any(member.self_train for member in members) and len(unlabelled) < parts:
        raise InputError(
            "The recipe self-trains, so it needs Arabic texts without labels: add --unlabelled FILE."
        )
