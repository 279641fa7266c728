"""Measuring a model, on its serving path, on the sets that some files hold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.assessment import Assessor
from ...core.errors import InputError
from ...ingest.options import Options
from ..intervals import Estimate
from .figures import figures, flagged_share
from .folds import split
from .labels import Example, Targets, read_examples, read_texts, written_examples

# A language with fewer rows than this gets no column of its own.
_LEAST = 100


@dataclass(frozen=True)
class Result:
    name: str
    rows: int
    urgent: int | None
    figures: dict[str, Estimate]


def texts_by_id(paths: Sequence[Path]) -> dict[str, str]:
    """From files, or from folders laid out as HumAID is, for labels that come without their text."""
    files = [
        file
        for path in paths
        for file in ([path] if path.is_file() else sorted(path.rglob("*_*.tsv")))
        if path.is_file() or file.stem.endswith(("_train", "_dev", "_test"))
    ]
    if paths and not files:
        raise InputError(f"{paths[0]} is neither a file nor a folder with HumAID's *_train.tsv files.")
    return dict(read_texts(files))


def _views(name: str, examples: list[Example]) -> Iterator[tuple[str, list[Example]]]:
    """A set whole, then each of its languages, then its untranslated texts."""
    yield name, examples
    for language, count in sorted(Counter(example.lang for example in examples).items()):
        if language and _LEAST <= count < len(examples):
            yield f"{name}: {language}", [example for example in examples if example.lang == language]
    if originals := [replace(example, text=example.original) for example in examples if example.original]:
        yield f"{name}: original", originals


def labelled_sets(
    paths: Sequence[Path],
    options: Options,
    label_column: str | None = None,
    texts: Sequence[Path] = (),
    events: Sequence[str] = (),
) -> list[tuple[str, list[Example]]]:
    known = texts_by_id(texts)
    sets: list[tuple[str, list[Example]]] = []
    everything: list[Example] = []
    for path in paths:
        examples = [
            e for e in read_examples(path, options, label_column, known) if not events or e.event in events
        ]
        if not examples:
            raise InputError(f"{path} has no row of the events {', '.join(events)}.")
        if len({example.urgent for example in examples}) < 2:
            every = "every" if examples[0].urgent else "no"
            raise InputError(f"{path} has only one class: {every} row is urgent. Measuring needs both kinds.")
        sets += _views(path.name.partition(".")[0], examples)
        everything += examples
    return [*sets, ("all", everything)] if len(paths) > 1 else sets


def written_sets() -> list[tuple[str, list[Example]]]:
    """The written examples that no model trains on."""
    return [
        ("written", split(written_examples()).reference),
        ("unseen languages", written_examples(unseen=True)),
    ]


def measure(model: Assessor, name: str, examples: Sequence[Example]) -> Result:
    targets = Targets.of(examples)
    assessments = model.assess([example.text for example in examples])
    return Result(name, len(examples), int(targets.urgent.sum()), figures(assessments, targets))


def measure_traffic(model: Assessor, path: Path, options: Options) -> Result:
    if not (texts := [text for _, text in read_texts([path], options)]):
        raise InputError(f"{path} has no rows.")
    return Result(path.name.partition(".")[0], len(texts), None, flagged_share(model.assess(texts)))
