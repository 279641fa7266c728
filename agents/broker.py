"""Reaching Kafka: TLS and SASL, the topic, and waiting for a broker that is away."""

import logging
import ssl
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, TypeVar

from kafka import KafkaAdminClient, errors
from kafka.net.compat import KafkaNetClient

from ..core.errors import SettingsError, StorageError
from ..core.handover import Stopped
from ..core.outage import Outage
from ..core.settings import Settings
from ..core.settings.stream import BrokerSettings

log = logging.getLogger(__name__)
T = TypeVar("T")

HOUR_MS = 3_600_000
# Short, so that a stop is noticed. Every wait is tried again.
WAIT_MS = 5000

_OUTAGE = Outage("Kafka answers again.")
_REFUSALS = (
    errors.AuthorizationError,
    errors.InvalidReplicationFactorError,
    errors.MessageSizeTooLargeError,
    errors.PolicyViolationError,
    errors.SaslAuthenticationFailedError,
)


def addresses(settings: Settings) -> list[str]:
    found = [address.strip() for address in (settings.kafka or "").split(",") if address.strip()]
    for host, _, port in (address.rpartition(":") for address in found or [""]):
        if not host or "/" in host or "@" in host or not port.isdecimal() or int(port) > 65535:
            raise SettingsError("kafka must be host:port, or several with commas between.")
    return found


def tls_context(broker: BrokerSettings) -> ssl.SSLContext | None:
    if not broker.tls:
        return None
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
        if broker.cert_file:
            context.load_cert_chain(broker.cert_file, broker.key_file)
    except OSError as error:
        raise SettingsError(f"Cannot read broker.ca_file, cert_file or key_file: {error.strerror}.") from None
    return context


def client_options(settings: Settings) -> dict[str, Any]:
    """For any client of kafka-python."""
    broker = settings.broker
    plain = ("SSL" if broker.tls else "PLAINTEXT") if not broker.sasl else None
    return {
        "bootstrap_servers": addresses(settings),
        "client_id": "tocsin",
        "bootstrap_timeout_ms": WAIT_MS,
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": plain or ("SASL_SSL" if broker.tls else "SASL_PLAINTEXT"),
        "ssl_context": tls_context(broker),
        "sasl_mechanism": broker.sasl,
        "sasl_plain_username": broker.username,
        "sasl_plain_password": broker.password and broker.password.get_secret_value(),
    }


def connect(kind: Callable[..., T], settings: Settings, **options: Any) -> T:
    """A client of kafka-python, which would leave its thread and sockets behind if it could not connect."""
    networks = []

    def network(**configuration: Any) -> Any:
        networks.append(KafkaNetClient(**configuration))
        return networks[-1]

    try:
        return kind(**client_options(settings), **options, kafka_client=network)
    except BaseException:
        for unused in networks:
            unused.close()
        raise


def prepare_topic(settings: Settings) -> str:
    """Create the topic if it is missing. Gives a name that no other topic has. Raises `KafkaError`."""
    broker = settings.broker
    with closing(connect(KafkaAdminClient, settings)) as admin:
        cluster = admin.describe_cluster()
        if broker.topic not in admin.list_topics():
            replicas = broker.replicas or min(3, len(cluster["brokers"]))
            configs = {
                "retention.ms": str(int(broker.retention_hours * HOUR_MS)),
                "segment.ms": str(HOUR_MS),  # Kafka removes only whole segments
                "message.timestamp.type": "LogAppendTime",  # so a sender's clock cannot stretch or cut that
                "compression.type": "uncompressed",  # so that the broker's size limit is a true one
                "min.insync.replicas": str(max(1, replicas - 1)),
            }
            topic = {"num_partitions": broker.partitions, "replication_factor": replicas, "configs": configs}
            with suppress(errors.TopicAlreadyExistsError):
                admin.create_topics({broker.topic: topic})
                log.info(
                    "Created the topic %s. It keeps records for %g hours.",
                    broker.topic,
                    broker.retention_hours,
                )
        admin.wait_for_topics([broker.topic], WAIT_MS)
        identity = admin.describe_topics([broker.topic])[0].get("topic_id")
        return f"{cluster['cluster_id']}/{broker.topic}/{identity or ''}"


def patiently(settings: Settings, attempt: Callable[[], T], stop: threading.Event) -> T:
    """Call `attempt` until Kafka answers. Raises `Stopped`, or `StorageError` if waiting will not help."""
    waited = False
    while True:
        try:
            result = attempt()
        except _REFUSALS as error:
            name = type(error).__name__
            raise StorageError(
                f"Kafka at {settings.kafka} refuses: {name}. Check the broker settings."
            ) from None
        except (errors.KafkaError, OSError) as error:
            hint = "If it is up, check broker.tls, broker.sasl and the password"
            _OUTAGE.goes_on(f"Waiting for Kafka at {settings.kafka} ({type(error).__name__}). {hint}.")
            waited = True
        else:
            if waited:
                _OUTAGE.over()
            return result
        if stop.wait(0.5):
            raise Stopped("Stopped while waiting for Kafka.")
