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
from .lanes import Lanes
from .memo import Memo
from .urgency.cleaning import clean
from .urgency.ensemble import Ensemble


class Model:
    """An `Assessor`. Any thread may call it."""

    def __init__(self, bundle: Bundle, settings: ModelSettings, encoders: Encoders | None = None) -> None:
        """Given another model's `encoders`, the two share what they have in common."""
        self.bundle, self.version, self.feature_space = bundle, bundle.version, bundle.feature_space
        self.encoders = encoders or Encoders(settings)
        self.urgency = Ensemble(bundle.parts["urgency"], self.encoders, bundle.version)
        self._lanes = Lanes(self.encoders.hardware.gpu)
        encoder = self.urgency.reader.encoder
        # On every core now, so that the first plea does not wait for each layer in turn.
        self._lanes.each(encoder.layer, encoder.depth)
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
            guesses = self._dialects([texts[index] for index in arabic])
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
            lambda new: self._lanes.run(work, texts, new, alone=screen_only),
            lambda answer: isinstance(answer, Assessment),
        )

    def _dialects(self, texts: list[str]) -> list[Dialect]:
        model = self.dialect
        return self._guessed.answer(
            texts, lambda new: self._lanes.run(lambda some: model.guess([texts[i] for i in some]), texts, new)
        )

    def _arabic(self, texts: Sequence[str], answers: Sequence[Assessment | float]) -> list[int]:
        if not self.encoders.settings.dialect:
            return []
        return [
            index
            for index, (text, answer) in enumerate(zip(texts, answers, strict=True))
            if not text.isascii() and isinstance(answer, Assessment) and dialect.is_arabic(text, answer.lang)
        ]
