"""Sharing a batch out between the cores, in slices that fit in memory."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain
from threading import Thread
from typing import TypeVar

import numpy as np
import torch

from ..core.errors import ModelError

log = logging.getLogger(__name__)

T = TypeVar("T")
Work = Callable[[list[int]], Sequence[T]]

# A slice's size in characters; even an empty text takes the room of a few.
_CPU_SLICE, _GPU_SLICE, _LEAST_ROOM = 60_000, 500_000, 20
# Enough to keep a GPU busy while another thread tokenizes; more only queue for the interpreter.
_GPU_LANES = 3
_LEAST_TEXTS = 3
_CORES = torch.get_num_threads()


def _one_core() -> None:
    torch.get_num_threads()  # torch sets a thread up on first use, which would undo the next line
    torch.set_num_threads(1)
    # That also set the count for every thread yet to start, which only another thread can put back.
    restore = Thread(target=torch.set_num_threads, args=(_CORES,))
    restore.start()
    restore.join()


@cache
def _threads(gpu: bool) -> tuple[ThreadPoolExecutor, int]:
    count = _GPU_LANES if gpu else _CORES
    return ThreadPoolExecutor(count, "tocsin-model", _one_core), count


class Lanes:
    """One thread a core, each taking its texts the whole way.

    That beats sharing each matrix product out: no core waits for another, least of all when a broker or a
    database has taken one of them.
    """

    def __init__(self, gpu: bool) -> None:
        self._gpu, self._room = gpu, _GPU_SLICE if gpu else _CPU_SLICE

    def each(self, work: Callable[[int], T], count: int) -> list[T]:
        """`work` for each number below `count`."""
        return list(_threads(self._gpu)[0].map(work, range(count)))

    def run(self, work: Work[T], texts: Sequence[str], indices: list[int], *, alone: bool = False) -> list[T]:
        """`work`'s results for slices of `indices` into `texts`, in order.

        `alone` keeps to the calling thread, for quick work that must not wait behind the encoder.
        """
        pool, lanes = _threads(self._gpu)
        ends = np.cumsum([len(texts[index]) + _LEAST_ROOM for index in indices])
        count = -(-int(ends[-1]) // self._room)
        if not alone and not self._gpu:
            count = max(count, min(-(-count // lanes) * lanes, len(indices) // _LEAST_TEXTS))
        cuts = ends.searchsorted(np.arange(1, count) * ends[-1] / count)
        slices = [part.tolist() for part in np.split(np.array(indices), cuts) if len(part)]
        return list(chain.from_iterable((map if alone else pool.map)(partial(self._fitted, work), slices)))

    def _fitted(self, work: Work[T], indices: list[int]) -> Sequence[T]:
        try:
            return work(indices)
        except torch.OutOfMemoryError:
            if len(indices) == 1:
                raise ModelError(
                    "The GPU has no memory for even one post. Free some, or use the CPU."
                ) from None
        # Outside the handler, whose traceback still holds the failed tensors.
        if self._room == _GPU_SLICE:
            log.warning("The GPU ran out of memory; going on with smaller batches.")
        self._room = max(self._room // 2, _CPU_SLICE // 8)
        half = len(indices) // 2
        return [*self._fitted(work, indices[:half]), *self._fitted(work, indices[half:])]
