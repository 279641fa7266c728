"""Which examples train the model, which set its thresholds, and which are kept to judge its successors."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...core.errors import InputError
from ...models.urgency.cleaning import clean
from .labels import Example, with_originals

MIN_ROWS, MIN_OF_EACH = 40, 10


@dataclass(frozen=True)
class Folds:
    training: list[Example]
    calibration: list[Example]
    reference: list[Example]


def check_enough(examples: Sequence[Example]) -> None:
    distinct = {clean(example.text): example for example in examples}.values()
    urgent = sum(example.urgent for example in distinct)
    if len(distinct) < MIN_ROWS:
        raise InputError(
            f"Too few rows: there are {len(distinct)} different texts, and training needs {MIN_ROWS}."
        )
    if urgent in (0, len(distinct)):
        raise InputError(
            f"Only one class: {'every' if urgent else 'no'} row is urgent. Training needs both kinds."
        )
    if min(urgent, len(distinct) - urgent) < MIN_OF_EACH:
        raise InputError(
            f"Too few rows of one class: {urgent} are urgent and {len(distinct) - urgent} are not. "
            f"Training needs {MIN_OF_EACH} of each."
        )


def split(examples: Sequence[Example], reference_events: Collection[str] = ()) -> Folds:
    """A text's fold follows from the text alone, so it is the same for every model that is ever built.

    The reference is a fifth of the written examples, and the named events whole. An eighth of the rest is for
    calibration. Copies count once, with the label of the first; a translation stays with its original.
    """
    training: list[Example] = []
    calibration: list[Example] = []
    reference: list[Example] = []
    seen = set()
    for example in examples:
        key = clean(example.text).casefold()
        if key in seen:
            continue
        seen.add(key)
        lot = zlib.crc32(key[:60].encode())  # a retweet is often cut short
        if example.event in reference_events or (example.written and lot % 5 == 0):
            reference.append(example)
        else:
            (calibration if lot // 5 % 8 == 0 else training).append(example)
    return Folds(with_originals(training), with_originals(calibration), with_originals(reference))
