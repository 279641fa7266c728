"""Which language a text is in."""

import pycld2
import regex

UNKNOWN = "und"

# Handles and links are in no language, and CLD2 raises on control characters and non-characters.
_NOISE = regex.compile(r"^RT\b|https?://\S+|@\w+|[\p{Cc}\p{Cs}\p{Cn}#]")
# CLD2 keeps some codes that ISO 639 has withdrawn.
_CODES = {"un": UNKNOWN, "xx": UNKNOWN, "xxx": UNKNOWN, "iw": "he", "jw": "jv"}


def detect(text: str) -> str:
    """An ISO 639 code, or `und`."""
    if not text.isprintable() or "@" in text or "://" in text:
        text = _NOISE.sub(" ", text)
    code: str = pycld2.detect(text, isPlainText=True, bestEffort=True)[2][0][1]
    code = code.partition("-")[0]
    return _CODES.get(code, code)
