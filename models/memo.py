"""Assess a text once: a retweet flood costs one pass."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """The latest `size` to `2 * size` answers, by the hash of their text, so that no text is kept.

    Threads may share it: the worst that a race can do is to have an answer worked out twice.
    """

    def __init__(self, size: int = 25_000) -> None:
        self._size = size
        self._new: dict[int, T] = {}
        self._old: dict[int, T] = {}

    def answer(
        self,
        keys: Sequence[str],
        work_out: Callable[[list[int]], Sequence[T]],
        final: Callable[[T], bool] = bool,
    ) -> list[T]:
        """`work_out` gets the index of one of each unknown key. Only its `final` answers are remembered."""
        new, old = self._new, self._old
        hashes = list(map(hash, keys))
        answers = {key: known for key in hashes if (known := new.get(key) or old.get(key))}
        unknown = {key: index for index, key in enumerate(hashes) if key not in answers}
        if unknown:
            answers.update(zip(unknown, work_out(list(unknown.values())), strict=True))
        new.update((key, answers[key]) for key in hashes[-self._size :] if final(answers[key]))
        if len(new) >= self._size:
            self._new, self._old = {}, new
        return [answers[key] for key in hashes]
