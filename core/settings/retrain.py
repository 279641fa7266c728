"""`[retrain]`: the trainer service."""

from .section import Section


class RetrainSettings(Section):
    pass
