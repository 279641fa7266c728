"""One code for a language, however a source spells it."""

from functools import lru_cache

# X keeps codes that ISO 639 has withdrawn. `na` is how R writes a missing value.
_CODES = {
    "in": "id",
    "iw": "he",
    "ji": "yi",
    "jw": "jv",
    "fil": "tl",
    "nb": "no",
    "un": "",
    "xx": "",
    "na": "",
}
# Other codes of three letters are left to detection: they say "no language", as X's `und`, `qme` and `zxx`
# do, or are a second name, such as `ara`, for a language that has a code of two.
_OF_THREE = {"ceb", "ckb", "haw", "hmn", "kok", "mai", "mni", "rhg", "sat", "syl", "war", "yue"}


@lru_cache(maxsize=1024)
def _language(code: str) -> str | None:
    code = code.strip().lower().replace("_", "-").partition("-")[0]
    code = _CODES.get(code, code)
    return code if code in _OF_THREE or (len(code) == 2 and code.isascii() and code.isalpha()) else None


def language(code: object) -> str | None:
    """`en-US` is `en`. None if the source does not really say."""
    return _language(code[:35]) if isinstance(code, str) else None
