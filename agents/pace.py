"""How many posts step 2 takes at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

# A new plea waits for the batch in hand and then for its own, and must be out within a second.
SECONDS = 0.2
SMALLEST, LARGEST = 16, 4096


class Pace:
    """As many as the model gets through in `SECONDS`: a few dozen on a CPU, thousands on a GPU."""

    def __init__(self) -> None:
        self.size = SMALLEST

    @contextmanager
    def timing(self, posts: int) -> Iterator[None]:
        began = time.perf_counter()
        yield
        took = time.perf_counter() - began
        fitting = int(posts * SECONDS / max(took, 1e-6))
        if took > SECONDS:
            self.size = max(SMALLEST, min(fitting, self.size))
        elif posts * 2 > self.size:
            self.size = min(LARGEST, max(self.size, min(fitting, self.size * 2)))
