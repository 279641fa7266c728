"""`[broker]` and `[worker]`: Kafka, and the two steps."""

from .section import Section


class BrokerSettings(Section):
    pass


class WorkerSettings(Section):
    pass
