"""Asks the model, and tells a post that breaks it from a model that is broken."""

import logging
import secrets
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..core.assessment import URGENT_LEVEL, Assessment, Assessor
from ..core.errors import ModelError
from ..core.language import UNKNOWN
from ..core.service import describe
from ..storage.posts import Verdict
from ..storage.queue import SUSPECT, Leased
from .blame import Tolerance, isolate

log = logging.getLogger(__name__)
R = TypeVar("R", bound=Verdict)

# Nobody knows that it is not a plea, so it goes before a person.
UNASSESSED = Assessment(
    lang=UNKNOWN,
    urgent=True,
    urgency=0.5,
    level=URGENT_LEVEL,
    needs=(),
    votes={},
    dialect=None,
    model="unassessed",
)
# Alone in the hands of three workers as they died.
DEADLY = SUSPECT + 3


class Examiner:
    def __init__(self) -> None:
        self._tolerance = Tolerance()

    def screen(self, model: Assessor, texts: Sequence[str]) -> list[Verdict]:
        """A text that breaks the screen goes on to step 2."""
        return self._ask(model.screen, texts, 1.0)

    def assess(self, model: Assessor, posts: Sequence[Leased]) -> list[Assessment]:
        """A post that breaks the model, or kills the process, is `UNASSESSED`."""
        if posts[0].attempts >= DEADLY:
            _probe(model.assess)
            log.error("Workers keep dying over post %d. It goes to the operators unassessed.", posts[0].pk)
            return [UNASSESSED]
        return self._ask(model.assess, [post.text for post in posts], UNASSESSED)

    def _ask(self, method: Callable[[Sequence[str]], list[R]], texts: Sequence[str], otherwise: R) -> list[R]:
        def blame(text: str, error: Exception) -> list[R]:
            _probe(method)
            if self._tolerance.exceeded_by(text):
                raise ModelError(f"The model fails on post after post: {describe(error)}.")
            log.error("The model fails on one post: %s.", describe(error))
            return [otherwise]

        return isolate(texts, lambda some: _sound(method(some), len(some)), blame) if texts else []


def _probe(method: Callable[[Sequence[str]], list[R]]) -> None:
    """With a plea that no cache holds and no screen settles."""
    try:
        _sound(method([f"Help, we are trapped by the water at house {secrets.randbelow(10**9)}"]), 1)
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(f"The model fails on every text: {describe(error)}.") from None


def _sound(answers: list[R], asked: int) -> list[R]:
    scores = (answer.urgency if isinstance(answer, Assessment) else answer for answer in answers)
    if len(answers) != asked or not all(0 <= score <= 1 for score in scores):
        raise ValueError("not a score from 0 to 1 for each text")
    return answers
