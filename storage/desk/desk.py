"""What every query and action of the console is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ...core.clues import Triage
from ...core.settings.desk import DeskSettings
from ..database import Database
from .ledger import Ledger, ledger


@dataclass(frozen=True)
class Desk:
    database: Database
    triage: Triage
    settings: DeskSettings

    @contextmanager
    def change(self) -> Iterator[Ledger]:
        """One transaction, in which nobody else changes an incident."""
        with self.database.write() as connection, ledger(connection) as book:
            yield book
