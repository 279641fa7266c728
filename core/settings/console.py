"""`[console]`: the web server."""

from .section import Section


class ConsoleSettings(Section):
    pass
