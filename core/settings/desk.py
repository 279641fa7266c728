"""`[desk]`: incidents, claims and places."""

from .section import Section


class DeskSettings(Section):
    pass
