"""`[sources]`: where posts come from."""

from .section import Section


class SourceSettings(Section):
    pass
