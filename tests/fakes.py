"""A model that goes by keywords. Run as a script, this is the `tocsin` command with that model."""

import os
import struct
import sys
import time
import types
from importlib import import_module

from tocsin.core.assessment import Assessment, Dialect
from tocsin.core.errors import ModelError

TOCSIN = [sys.executable, __file__]

# A word, and the level and need that it gives.
WORDS = {
    "trapped": (3, "rescue"),
    "bleeding": (3, "medical"),
    "محاصر": (3, "rescue"),
    "help": (2, "other"),
    "missing": (2, "missing"),
    "need water": (2, "food_water"),
    "warning": (1, None),
}
UNSURE = "flood"  # passes the screen, and turns out to be level 0
POISON = "poison-pill"  # `assess` raises ValueError for a batch that holds it
FATAL = "break-the-model"  # `assess` raises ModelError
LIBYAN = Dialect(
    country="LY", province="ly_Derna", region="maghreb", confidence=0.85, standard=False, show="country"
)


class FakeAssessor:
    feature_space = "fake-space"

    def __init__(self, version="fake-1", seconds_per_post=0.0):
        self.version = version
        self.seconds_per_post = seconds_per_post

    def screen(self, texts):
        results = []
        for text in texts:
            lower = text.lower()
            if words := [word for word in WORDS if word in lower]:
                results.append(max(WORDS[word][0] for word in words) / 4 + 0.2)
            elif UNSURE in lower or POISON in lower or FATAL in lower:
                results.append(0.1)
            else:
                results.append(self._assessment(text, (), None))
        return results

    def assess(self, texts):
        time.sleep(self.seconds_per_post * len(texts))
        if any(FATAL in text for text in texts):
            raise ModelError("The model gives nonsense.")
        if any(POISON in text for text in texts):
            raise ValueError(f"cannot take {texts}")
        return [
            self._assessment(
                text, [word for word in WORDS if word in text.lower()], struct.pack("f", len(text))
            )
            if isinstance(screened, float)
            else screened
            for text, screened in zip(texts, self.screen(texts), strict=True)
        ]

    def _assessment(self, text, words, features):
        level = max(WORDS[word][0] for word in words) if words else 0
        arabic = "ا" in text
        return Assessment(
            lang="ar" if arabic else "en",
            urgent=level >= 2,
            urgency=(0.01, 0.2, 0.8, 0.97)[level],
            level=level,
            needs=tuple(dict.fromkeys(WORDS[word][1] for word in words if WORDS[word][1])) if words else (),
            votes={"lexical": level >= 2, "encoder": level >= 3},
            dialect=LIBYAN if arabic else None,
            model=self.version,
            cues=tuple(words) if level >= 2 else (),
            features=features,
        )


if __name__ == "__main__":
    pause = float(os.environ.get("FAKE_SECONDS_PER_POST", 0))
    models: types.ModuleType = import_module("tocsin.models")
    models.load = lambda *_, **__: FakeAssessor(seconds_per_post=pause)
    import_module("tocsin.cli.main").main()
