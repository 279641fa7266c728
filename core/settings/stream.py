"""`[broker]` and `[worker]`: Kafka, and the two steps."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from .section import Section

_KAFKA_NAME = r"^[A-Za-z0-9._-]{1,200}$"


class BrokerSettings(Section):
    topic: str = Field("tocsin-posts", pattern=_KAFKA_NAME, description="The topic that carries the posts.")
    group: str = Field("tocsin-workers", pattern=_KAFKA_NAME, description="The workers' consumer group.")
    partitions: int = Field(
        12, ge=1, description="Partitions of a new topic: the most workers that can share step 1."
    )
    replicas: int | None = Field(
        None, ge=1, description="Copies of a new topic. Unset, 3, or as many as there are brokers."
    )
    retention_hours: float = Field(
        20, ge=1, description="How long a new topic keeps a record. Workers must not be away for longer."
    )
    tls: bool = Field(False, description="Connect over TLS, and check the broker's certificate.")
    ca_file: Path | None = Field(None, description="The authority to trust, in PEM. Unset, the system's.")
    cert_file: Path | None = Field(None, description="A client certificate, in PEM.")
    key_file: Path | None = Field(None, description="Its private key, if that is in a file of its own.")
    sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = Field(
        None, description="The SASL mechanism to sign in with."
    )
    username: str | None = Field(None, description="The SASL user.")
    password: SecretStr | None = Field(None, description="The SASL password.")
    session_seconds: float = Field(
        30, ge=1, le=300, description="How long a silent worker keeps its partitions."
    )

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if any(sasl := (self.sasl, self.username, self.password)) and not all(sasl):
            raise ValueError("set sasl, username and password together")
        if (self.ca_file or self.cert_file or self.key_file) and not self.tls:
            raise ValueError("ca_file, cert_file and key_file need tls = true")
        return self


class WorkerSettings(Section):
    retention_days: float = Field(
        30,
        gt=0,
        le=36_500,
        description="Days from receipt until a post is removed, unless its incident is open.",
    )
    batch_records: int = Field(200, ge=1, description="Step 1 takes at most this many records at a time.")
    batch_seconds: float = Field(0.05, gt=0, description="How long step 1 waits to fill a batch.")
    lease_seconds: float = Field(
        30, ge=1, description="How long the posts that a dead worker was assessing wait for another."
    )
    stuck_seconds: float = Field(
        120, gt=0, description="`/health` fails once a worker or the console has been stuck for this long."
    )
