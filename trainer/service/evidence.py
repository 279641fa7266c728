"""What a run learns from and is judged by. A repeat counts once, and nothing stands on both sides."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import regex
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from ...core.incident import Label
from ...models.urgency.cleaning import clean
from ...storage.desk.corrections import labels
from ...storage.models import ModelStore
from ...storage.traffic import Stored

ASIDE_ONE_IN = 3
MOST_CORRECTIONS = 10_000
"""Of each model, the latest: each is encoded anew in every run."""

_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")
_WORDING = 80  # letters: a retweet is often cut short


def wording(text: str) -> str:
    """The same for a post, its retweets, and copies that differ in links, handles, numbers or case."""
    return str(_NOT_LETTERS.sub("", clean(text[:2000]).casefold())[:_WORDING])


@dataclass(frozen=True)
class Corrections:
    taught: list[Label]
    aside: list[Label]
    """No model has ever learnt from one of these, from a copy of it or from its incident."""
    wordings: frozenset[str]
    incidents: frozenset[int]

    def about(self, answer: Callable[[Label], object]) -> "Corrections":
        """Those that have an `answer`. The latest speaks for a wording, and for an answer in an incident."""

        def distinct(some: list[Label]) -> list[Label]:
            answered = sorted(
                (label for label in some if answer(label) is not None), key=lambda each: each.at
            )
            worded = {wording(label.text): label for label in answered}.values()
            kept = {(label.incident or -label.post_pk, answer(label)): label for label in worded}.values()
            return sorted(kept, key=lambda label: label.at)[-MOST_CORRECTIONS:]

        return Corrections(distinct(self.taught), distinct(self.aside), self.wordings, self.incidents)

    def others(self, traffic: Iterable[Stored], most: int) -> Iterator[Stored]:
        """Up to `most` posts, one for each wording and incident that no correction touches."""
        wordings, incidents = set(map(hash, self.wordings)), set(self.incidents)

        def fresh(post: Stored) -> bool:
            if post.incident in incidents or (key := hash(wording(post.text))) in wordings:
                return False
            wordings.add(key)
            if post.incident:
                incidents.add(post.incident)
            return True

        return islice(filter(fresh, traffic), most)


def read_corrections(store: ModelStore) -> Corrections:
    """A new correction takes the side of its incident or wording, or else draws one; and keeps it for good.

    Incidents can be merged later. What is aside in a group that then has both sides is used for nothing.
    """
    with store.database.read() as connection:
        found = list(labels(connection))
    wordings, known = [wording(label.text) for label in found], store.sides()
    new: dict[int, bool] = {}
    taught: list[Label] = []
    aside: list[Label] = []
    for rows in _groups(found, wordings):
        group = [found[row] for row in rows]
        sides = [known[label.post_pk] for label in group if label.post_pk in known]
        apart = all(sides) if sides else zlib.crc32(wordings[rows[0]].encode()) % ASIDE_ONE_IN == 0
        new |= {label.post_pk: apart for label in group if label.post_pk not in known}
        (aside if apart else taught).extend(
            label for label in group if known.get(label.post_pk, apart) == apart
        )
    store.take_sides(new)
    incidents = frozenset(label.incident for label in found if label.incident)
    return Corrections(taught, aside, frozenset(wordings), incidents)


def _groups(found: Sequence[Label], wordings: Sequence[str]) -> Iterable[list[int]]:
    """The rows that a chain of shared incidents and wordings joins."""
    firsts: dict[int | str, int] = {}
    links = [
        (row, firsts.setdefault(key, row))
        for row, (label, words) in enumerate(zip(found, wordings, strict=True))
        for key in (words, label.incident or words)
    ]
    groups = defaultdict(list)
    if links:
        graph = coo_matrix((np.ones(len(links)), tuple(np.array(links).T)), (len(found), len(found)))
        for row, group in enumerate(connected_components(graph, directed=False)[1].tolist()):
            groups[group].append(row)
    return groups.values()
