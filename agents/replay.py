"""Giving dead letters another try."""

from collections.abc import Collection

from ..core import record
from ..core.handover import Inbox
from ..core.post import now
from ..storage import dead_letters
from ..storage.database import Database


def replay(database: Database, inbox: Inbox, numbers: Collection[int]) -> tuple[int, int]:
    """Hand over the letters that can now be read. Gives how many went, and how many stay."""
    sent = stayed = 0
    for letter in dead_letters.letters(database, numbers):
        if letter.origin == dead_letters.STEP_2:
            with database.write() as connection:
                dead_letters.replay_stored(connection, letter)
            sent += 1
            continue
        messages, unreadable = record.unpack(letter.payload)
        if unreadable:
            stayed += 1
            continue
        began = now()
        inbox.put(messages)
        with database.write() as connection:
            dead_letters.remove(connection, [letter.pk], before=began)
        sent += 1
    return sent, stayed
