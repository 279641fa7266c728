"""Sharing a batch out between the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain
from typing import TypeVar

import torch

T = TypeVar("T")

# Below this many texts, a second thread costs more than it saves.
_LEAST = 4


def _one_core() -> None:
    torch.get_num_threads()  # torch sets a thread up on first use, which would undo the next line
    torch.set_num_threads(1)


@cache
def _threads() -> tuple[ThreadPoolExecutor, int]:
    """One thread a core, each taking its texts the whole way.

    That beats sharing each matrix product out: no core waits for another, least of all when a broker or a
    database has taken one of them.
    """
    cores = torch.get_num_threads()
    return ThreadPoolExecutor(cores, "tocsin-model", _one_core), cores


def in_lanes(work: Callable[[list[int]], Sequence[T]], indices: list[int], most: int) -> list[T]:
    """`work` on slices of at most `most` of the indices, several at once; the results in order."""
    pool, cores = _threads()
    count = max(1, min(-(-len(indices) // (most * cores)) * cores, len(indices) // _LEAST))
    slices = [indices[len(indices) * n // count : len(indices) * (n + 1) // count] for n in range(count)]
    return list(chain.from_iterable(pool.map(work, slices)))
