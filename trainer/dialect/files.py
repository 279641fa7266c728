"""Reading texts and labels: the NADI and ArSarcasm layouts, or any table with a country column."""

import logging
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import add
from pathlib import Path

from ...core.dialects import COUNTRIES
from ...core.errors import InputError
from ...ingest.files.columns import TEXT, find_column, fold, listed
from ...ingest.files.row import Row
from ...ingest.files.rows import read_rows
from ...models.dialect import is_arabic
from ...models.dialect.text import identity
from .examples import Examples

log = logging.getLogger(__name__)

_COUNTRY = ("country", "country_label", "dialect_country", "dialect", "label")
_PROVINCE = ("province", "province_label", "dialect_province")
_VARIETY = ("standard", "dialect_standard", "variety", "dialect", "label")
_CODES = {fold(name): code for code, english in COUNTRIES.items() for name in (code, english)}
_CODES |= {"uae": "AE", "ksa": "SA"}
_STANDARD = {"msa", "standard", "standardarabic", "modernstandardarabic", "fusha", "true", "yes", "1"}


def _cell(path: Path, row: Row, names: tuple[str, ...], needed: str | None) -> str:
    """`needed` is what to call the column if the row must have it."""
    column = find_column(row.fields, names)
    if column is None and needed:
        raise InputError(f"{path}, {row.where}: no column is called {needed!r}, only {listed(row.fields)}.")
    value = row.fields[column] if column else None
    return "" if value is None else str(value).strip()


def _rows(path: Path) -> Iterator[tuple[Row, str]]:
    for row in read_rows(path):
        if row.fault:
            raise InputError(f"{path}, {row.where} cannot be read: {row.fault}.")
        yield row, _cell(path, row, TEXT, "text")


def _labelled(path: Path, names: tuple[str, ...], labels: Callable[[Row, str], tuple[str, str]]) -> Examples:
    rows = [(row, text, _cell(path, row, names, names[0])) for row, text in _rows(path)]
    found = [(text, *labels(row, label)) for row, text, label in rows if text and label]
    if not found:
        raise InputError(f"{path} has no row with both a text and a {names[0]}.")
    if len(found) < len(rows):
        log.warning("%s: left out %d rows that lack a text or a label.", path, len(rows) - len(found))
    texts, first, provinces = zip(*found, strict=True)
    return Examples.of(texts, first, path.name, provinces)


def read_countries(paths: Sequence[Path]) -> Examples:
    """Labelled by ISO code. A province is spelt as it first was, after its country: `ly_Benghazi`."""
    spellings: dict[tuple[str, str], str] = {}

    def read(path: Path) -> Examples:
        def labels(row: Row, label: str) -> tuple[str, str]:
            if not (code := _CODES.get(fold(label))):
                raise InputError(
                    f"{path}, {row.where}: {listed([label])} is not an Arab country. "
                    "Give its English name or ISO code, such as Libya or LY."
                )
            # One of NADI 2020's provinces ends in a left-to-right mark.
            name = "".join(c for c in _cell(path, row, _PROVINCE, None) if unicodedata.category(c) != "Cf")
            name = name[3:] if name.upper().startswith(f"{code}_") else name
            return code, name and spellings.setdefault((code, fold(name)), f"{code.lower()}_{name}")

        return _labelled(path, _COUNTRY, labels)

    return reduce(add, map(read, paths))


def read_varieties(paths: Sequence[Path]) -> Examples:
    """Labelled `standard`, or `dialect` for any other value, such as a country."""

    def labels(_: Row, label: str) -> tuple[str, str]:
        return "standard" if fold(label) in _STANDARD else "dialect", ""

    return reduce(add, (_labelled(path, (*_VARIETY, *_COUNTRY), labels) for path in paths))


def read_texts(paths: Sequence[Path]) -> list[str]:
    return [text for path in paths for _, text in _rows(path)]


def read_unlabelled(paths: Sequence[Path], unseen: Sequence[str] = ()) -> list[str]:
    """The Arabic texts, each once, but for those that equal one in `unseen`."""
    texts = {identity(text): text for text in read_texts(paths) if is_arabic(text)}
    barred = set(map(identity, unseen))
    return [text for key, text in texts.items() if key not in barred]
