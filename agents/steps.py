"""The two steps. Both runners call these, and nothing else writes labels."""

import threading
from collections.abc import Callable, Iterable, Sequence

from ..core import metrics, record
from ..core.assessment import Assessor
from ..core.post import Deletion, Edit, Message
from ..storage import queue
from .examiner import Examiner
from .filing import Filing
from .pace import Pace

CHUNK = 2000  # messages in a transaction: more would save little, and keep step 2 waiting for the lock


class Steps:
    """One thread may run each step at once. Both wait for a database that is away, and raise `Stopped`.

    A post never makes them raise. A broken model does, as `ModelError`, and its posts stay where they were.
    """

    def __init__(self, filing: Filing, serving: Callable[[], Assessor]) -> None:
        """Each step asks `serving` before each batch, so the model can change between two."""
        self.filing, self._serving = filing, serving
        self.version = serving().version
        self.arrived = threading.Event()
        self._examiner, self._pace = Examiner(), Pace()

    def store(self, records: Iterable[tuple[bytes, str]]) -> None:
        """Step 1: take a batch, screen it, store it. Once this returns, the records may be acknowledged."""
        for messages, unreadable in record.chunks(records, CHUNK):
            with metrics.STEP_SECONDS.labels("store").time():
                verdicts = self._examiner.screen(self._model(), _texts(messages))
                self.filing.store(list(zip(messages, verdicts, strict=True)), unreadable)
            self.arrived.set()

    def assess(self) -> int:
        """Step 2: take pending posts, likeliest pleas first, assess them, group them. Gives how many."""
        with self.filing.lease(self._pace.size) as leased:
            if leased:
                with metrics.STEP_SECONDS.labels("assess").time():
                    model = self._model()
                    with self._pace.timing(len(leased)):
                        assessments = self._examiner.assess(model, leased)
                    self.filing.finish(list(zip(leased, assessments, strict=True)), model.feature_space)
        return len(leased)

    def rank(self) -> int:
        """Give their place in the queue to posts that a process with no model has stored. Gives how many."""
        if posts := self.filing.fetch(lambda connection: queue.unscreened(connection, CHUNK)):
            verdicts = self._examiner.screen(self._model(), [text for _, text in posts])
            scores = [
                (pk, v if isinstance(v, float) else 0.0) for (pk, _), v in zip(posts, verdicts, strict=True)
            ]
            self.filing.commit(lambda connection: queue.rescore(connection, scores))
        return len(posts)

    def _model(self) -> Assessor:
        model = self._serving()
        self.version = model.version
        return model


def _texts(messages: Sequence[Message]) -> list[str]:
    return ["" if isinstance(m, Deletion) else (m.post if isinstance(m, Edit) else m).text for m in messages]
