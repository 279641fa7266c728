"""`[alerts]`: the webhook for teams with no Prometheus."""

from .section import Section


class AlertSettings(Section):
    pass
