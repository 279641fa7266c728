"""Labelled posts, from files as users have them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.assessment import LEVELS, NEEDS, URGENT_LEVEL
from ...core.errors import InputError
from ...ingest.files.columns import ID, LANG, TEXT, Names, chosen_column, find_column, listed
from ...ingest.files.row import Row
from ...ingest.files.rows import read_rows
from ...ingest.options import Options

WRITTEN = Path(__file__).parents[1] / "data"
"""The model-written examples that come with Tocsin."""

_AS_FOUND = Options()
_LEVEL = ("level", "urgency level")
_FLAG = ("urgent", "is urgent", "label", "class", "urgency", "target")
_CALM, _URGENT = (0, 1), (2, 3)
_FLAGS = {
    **dict.fromkeys(("1", "true", "yes", "y", "urgent"), _URGENT),
    **dict.fromkeys(("0", "false", "no", "n", "not urgent", "non urgent"), _CALM),
}
_LEVELS = {word: (level,) for level, name in enumerate(LEVELS) for word in (str(level), name)}
_NEEDS = {**{need: need for need in NEEDS}, "food": "food_water", "water": "food_water"}


@dataclass(frozen=True, kw_only=True)
class Example:
    text: str
    levels: tuple[int, ...]
    """The level; or both that it may be, where the label says only urgent or not."""
    needs: tuple[str, ...] | None = None
    """None where the label does not say."""
    id: str = ""
    lang: str = ""
    event: str = ""
    original: str = ""
    """The text that `text` is a translation of."""
    typical: bool = True
    """As traffic comes: neither picked for being likely urgent, nor written to order."""
    written: bool = False
    translation: str = ""
    """Of an `original` that stands as an example of its own."""

    @property
    def urgent(self) -> bool:
        return self.levels[0] >= URGENT_LEVEL


@dataclass(frozen=True)
class Targets:
    """The labels of some examples, as arrays."""

    levels: NDArray[np.bool_]
    """For each example, which of the four levels it may be."""
    needs: NDArray[np.int8]
    """For each example and need: 1, 0, or -1 for unknown."""

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Targets":
        levels = [[level in example.levels for level in range(len(LEVELS))] for example in examples]
        needs = [[-1 if e.needs is None else need in e.needs for need in NEEDS] for e in examples]
        return cls(
            np.array(levels, bool).reshape(-1, len(LEVELS)), np.array(needs, np.int8).reshape(-1, len(NEEDS))
        )

    def __getitem__(self, rows: NDArray[np.int64] | NDArray[np.bool_]) -> "Targets":
        return Targets(self.levels[rows], self.needs[rows])

    @property
    def urgent(self) -> NDArray[np.bool_]:
        return np.asarray(self.levels[:, URGENT_LEVEL:].any(1))

    @property
    def level(self) -> NDArray[np.int64]:
        """-1 where it is not known."""
        return np.where(self.levels.sum(1) == 1, self.levels.argmax(1), -1)


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _word(value: object) -> str:
    """A label, however a spreadsheet has spelt it: `TRUE`, `2.0`, `Not_Urgent`."""
    return re.sub(r"[.,]0+$", "", re.sub(r"[\s_-]+", " ", _text(value).casefold()))


def _rows(path: Path, options: Options) -> Iterator[Row]:
    for row in read_rows(path, options):
        if row.fault:
            raise InputError(f"{path}, {row.where}: {row.fault}")
        yield row


def _needs(path: Path, row: Row) -> tuple[str, ...] | None:
    if (column := find_column(row.fields, ("needs", "need"))) is None:
        return None
    words = re.findall(r"\w+", _text(row.fields[column]).casefold())
    if unknown := [word for word in words if word not in _NEEDS and word != "none"]:
        raise InputError(f"{path}, {row.where}: {unknown[0]!r} is not a need. Use {', '.join(NEEDS)}.")
    return tuple(need for need in NEEDS if need in {_NEEDS.get(word) for word in words})


def _column(path: Path, row: Row, what: str, usual: Names, chosen: str | None) -> str:
    column = chosen_column(row.fields, chosen) if chosen else find_column(row.fields, usual)
    if column is None:
        raise InputError(
            f"{path}, {row.where}: there is no column {chosen or usual[0]!r} among {listed(row.fields)}. "
            f"Name the one with the {what}s by --{what}-column."
        )
    return column


def read_examples(
    path: Path,
    options: Options = _AS_FOUND,
    label_column: str | None = None,
    texts: dict[str, str] | None = None,
) -> list[Example]:
    """Rows with a `level` of 0 to 3, or an `urgent` of yes or no. `texts` supplies the texts by id.

    A row with an empty label is not labelled yet, and is left out.
    """
    rows = list(_rows(path, options))
    if not rows:
        raise InputError(f"{path} has no rows.")
    first, names = list(map(_text, rows[0].fields.values())), _LEVEL + _FLAG
    # A header with no usual name for the text is taken for a post.
    if find_column(first, names) and not (label_column or find_column(rows[0].fields, names)):
        raise InputError(f"{path}: no column 'text' among {listed(first)}. Name it by --text-column.")
    column = _column(
        path, max(rows[:100], key=lambda row: len(row.fields)), "label", _LEVEL + _FLAG, label_column
    )
    words = [_word(row.fields.get(column)) for row in rows]
    # In a column that is not called `level`, 1 means urgent, unless there are 2s or 3s beside it.
    graded = any(word in _LEVELS and word not in _FLAGS for word in words)
    meanings = _LEVELS if graded or find_column([column], _LEVEL) else _FLAGS
    examples = []
    for row, word in zip(rows, words, strict=True):
        if not word:
            continue
        if word not in meanings:
            wanted = (
                "a level from 0 to 3" if meanings is _LEVELS else "yes or no, 1 or 0, or a level from 0 to 3"
            )
            raise InputError(f"{path}, {row.where}: the {column} is {word[:40]!r}; it must be {wanted}.")
        key = _text(row.get(ID))
        if texts and key in texts and not (options.text_column or find_column(row.fields, TEXT)):
            text = texts[key]
        else:
            text = _text(row.fields[_column(path, row, "text", TEXT, options.text_column)])
        examples.append(
            Example(
                text=text,
                levels=meanings[word],
                needs=_needs(path, row),
                id=key,
                lang=_text(row.get(LANG)).casefold(),
                event=_text(row.get(("event",))),
                original=_text(row.get(("original",))),
                typical=_word(row.get(("sampled",))) != "enriched",
            )
        )
    if not examples:
        raise InputError(f"{path}: the column {column} is empty in every row.")
    return examples


def read_texts(paths: Sequence[Path], options: Options = _AS_FOUND) -> list[tuple[str, str]]:
    """The id and text of each row of unlabelled files."""
    return [
        (_text(row.get(ID)), _text(row.fields[_column(path, row, "text", TEXT, options.text_column)]))
        for path in paths
        for row in _rows(path, options)
    ]


def written_examples(*, unseen: bool = False) -> list[Example]:
    """The examples to train on; or those in languages that are kept from training, to measure with."""
    paths = [path for path in sorted(WRITTEN.glob("written*.jsonl")) if ("unseen" in path.name) == unseen]
    return [
        replace(example, typical=False, written=True) for path in paths for example in read_examples(path)
    ]


def practice_posts() -> list[tuple[str, str]]:
    """Model-written posts with no label: the English text, and the original that it translates, if any."""
    rows = _rows(WRITTEN / "practice.jsonl", _AS_FOUND)
    return [(_text(row.get(TEXT)), _text(row.get(("original",)))) for row in rows]


def with_originals(examples: Sequence[Example]) -> list[Example]:
    """Each example, and then each untranslated text as an example of its own."""
    originals = (e for e in examples if e.original and e.original != e.text)
    return [
        *examples,
        *(replace(e, text=e.original, original="", lang="", translation=e.text) for e in originals),
    ]
