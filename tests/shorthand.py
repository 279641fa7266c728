"""The console's two lists as filters, and both steps in one call."""

import threading

from tocsin.agents.embedded import EmbeddedInbox
from tocsin.agents.filing import Filing
from tocsin.agents.steps import Steps
from tocsin.core.incident import ACTIVE, URGENT, Filter

QUEUE = Filter(levels=URGENT, statuses=ACTIVE)
WARNINGS = Filter(levels=(1,), statuses=ACTIVE)


def drain(database, settings, model, messages=()):
    """Run `messages`, and whatever is pending, through both steps on this thread."""
    steps = Steps(Filing(database, settings, threading.Event()), lambda: model)
    EmbeddedInbox(steps).put(messages)
    while steps.rank() + steps.assess():
        pass
