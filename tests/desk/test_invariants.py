"""Whatever arrives and whatever operators do, in any order."""

import random
from contextlib import suppress

import pytest
from msgspec.structs import replace
from shorthand import QUEUE
from sqlalchemy import func, select

from tocsin.core.errors import InputError
from tocsin.core.incident import Conflict, Filter, NotFound
from tocsin.core.post import Deletion, Edit, now
from tocsin.storage.desk import actions, browse, feed, regroup
from tocsin.storage.desk.corrections import correct
from tocsin.storage.desk.tables import members
from tocsin.storage.desk.undo import undo

TEMPLATE = "Please send a boat to the old quarter, a family is trapped upstairs at house {}"


@pytest.mark.parametrize("seed", [1, 2])
def test_counts_match_membership_and_no_flagged_post_is_left_out(seed, desk, send, post, queue):
    chance, done = random.Random(seed), []

    def message():
        id, text = str(chance.randrange(40)), TEMPLATE.format(chance.randrange(4))
        text = chance.choice([text, text, f"RT @a: {text}", f"RT @a: {text[:66]}…", "chatter", "a warning"])
        plain = post(text, id=id, author=chance.choice("abc"))
        return chance.choice([*[plain] * 6, Edit(post=plain, edited_at=now()), Deletion(source="x", id=id)])

    def act(one, other, pk):
        return chance.choice(
            [
                lambda: regroup.merge(desk, one, "ann", other),
                lambda: regroup.split(desk, one, "ann", [chance.choice(feed.detail(desk, one).posts).pk]),
                lambda: correct(desk, pk, "ann", level=chance.randrange(4)),
                lambda: actions.resolve(desk, one, "ann"),
                lambda: undo(desk, done.pop().id if done else 0, "ann"),
            ]
        )()

    send(TEMPLATE.format(0))
    for _ in range(12):
        send(*(message() for _ in range(5)))
        for _ in range(4):
            ids, posts = [one.id for one in queue(Filter())], browse.posts(desk, Filter()).items
            with suppress(Conflict, InputError, NotFound):
                done.append(act(chance.choice(ids), chance.choice(ids), chance.choice(posts).pk))
        incidents = queue(Filter(), limit=200)
        with desk.database.read() as connection:
            sizes = dict(
                connection.execute(select(members.c.incident, func.count()).group_by("incident")).all()
            )
        assert {one.id: one.count for one in incidents} == sizes
        assert all(one.post.incident == one.id and one.post.withdrawn == one.withdrawn for one in incidents)
        assert all(one.level > 0 for one in incidents if one.status == "open")
        assert all(one.incident for one in browse.posts(desk, Filter(levels=(1, 2, 3)), limit=200).items)
        for wanted in (Filter(text="boat 1"), Filter(needs=("rescue",)), replace(QUEUE, langs=("en",))):
            # The changes are filtered row by row, with no index.
            assert queue(wanted, limit=200) == feed.changes(desk, 0, wanted).changed
        worded = {one.id for one in incidents if "boat" in one.post.text}
        assert worded <= {one.id for one in queue(Filter(text="boat"), limit=200)}
