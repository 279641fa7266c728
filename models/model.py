"""A bundle, loaded and ready to assess."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import cast

from msgspec import structs

from ..core.assessment import Assessment, Dialect
from ..core.errors import InputError
from ..core.settings.model import ModelSettings
from . import dialect
from .bundle import Bundle
from .encoder.engine import Encoders
from .lanes import in_lanes
from .memo import Memo
from .urgency.cleaning import clean
from .urgency.ensemble import Ensemble

_CPU_SLICE, _GPU_SLICE = 512, 4096


class Model:
    """An `Assessor`. Any thread may call it."""

    def __init__(self, bundle: Bundle, settings: ModelSettings) -> None:
        self.bundle, self.version, self.feature_space = bundle, bundle.version, bundle.feature_space
        self.encoders = Encoders(settings)
        self.urgency = Ensemble(bundle.parts["urgency"], self.encoders, bundle.version)
        self._slice = _GPU_SLICE if self.encoders.hardware.gpu else _CPU_SLICE
        self._assessed: Memo[Assessment | float] = Memo()
        self._guessed: Memo[Dialect] = Memo()

    @cached_property
    def dialect(self) -> dialect.DialectModel:
        return dialect.load(self.bundle.parts["dialect"], self.encoders)

    def assess(self, texts: Iterable[str]) -> list[Assessment]:
        """One assessment for each text, in order."""
        if isinstance(texts, str):
            raise InputError("assess() takes a list of texts. For one, write assess([text]).")
        texts = list(texts)
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise InputError(f"Text {index} is of type {type(text).__name__}, and must be a str.")
        answers = cast(list[Assessment], self._urgency(texts, screen_only=False))
        if arabic := self._arabic(texts, answers):
            guesses = self._guessed.answer(
                [texts[index] for index in arabic],
                lambda new: in_lanes(
                    lambda some: self.dialect.guess([texts[arabic[i]] for i in some]), new, self._slice
                ),
            )
            for index, guess in zip(arabic, guesses, strict=True):
                answers[index] = structs.replace(answers[index], lang="ar", dialect=guess)
        return answers

    def screen(self, texts: Sequence[str]) -> list[Assessment | float]:
        answers = self._urgency(texts, screen_only=True)
        for index in self._arabic(texts, answers):
            answers[index] = cast(Assessment, answers[index]).urgency  # its dialect takes the encoder
        return answers

    def _urgency(self, texts: Sequence[str], *, screen_only: bool) -> list[Assessment | float]:
        cleaned = list(map(clean, texts))

        def work(some: list[int]) -> list[Assessment | float]:
            return self.urgency.assess(
                [texts[i] for i in some], [cleaned[i] for i in some], screen_only=screen_only
            )

        return self._assessed.answer(
            texts if self.urgency.members else cleaned,
            # The screen runs on the caller's thread, so that it never waits behind the encoder.
            lambda new: (
                [
                    answer
                    for at in range(0, len(new), self._slice)
                    for answer in work(new[at : at + self._slice])
                ]
                if screen_only
                else in_lanes(work, new, self._slice)
            ),
            lambda answer: isinstance(answer, Assessment),
        )

    def _arabic(self, texts: Sequence[str], answers: Sequence[Assessment | float]) -> list[int]:
        if not self.encoders.settings.dialect:
            return []
        return [
            index
            for index, (text, answer) in enumerate(zip(texts, answers, strict=True))
            if not text.isascii() and isinstance(answer, Assessment) and dialect.is_arabic(text, answer.lang)
        ]
