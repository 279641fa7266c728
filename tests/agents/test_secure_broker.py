"""A broker of its own, which takes only TLS with a client certificate, or TLS with SASL."""

import subprocess
import threading

import pytest
from servers import Kafka, free_port, wait_for
from sqlalchemy import select

from tocsin.agents.inbox import open_inbox
from tocsin.core.post import Post
from tocsin.core.settings import load_settings
from tocsin.storage.schema import posts

PASSWORD = "correct-horse"
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """The variables for each way in."""
    folder, ports = tmp_path_factory.mktemp("tls"), (free_port(), free_port())
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1",
        "pkcs12 -export -in cert.pem -inkey key.pem -out broker.p12 -passout pass:unimportant",
    ):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    broker = Kafka()
    broker.settings["listeners"] += ",SSL://127.0.0.1:{},SASL_SSL://127.0.0.1:{}".format(*ports)
    for store in ("keystore", "truststore"):
        broker.settings[f"ssl.{store}.location"] = folder / "broker.p12"
        broker.settings[f"ssl.{store}.password"] = "unimportant"
        broker.settings[f"ssl.{store}.type"] = "PKCS12"
    login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_tocsin="{PASSWORD}";'
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    broker.settings |= {
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join(MECHANISMS),
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
    }
    tls = {"BROKER__TLS": "true", "BROKER__CA_FILE": folder / "cert.pem"}
    certificate = {"BROKER__CERT_FILE": folder / "cert.pem", "BROKER__KEY_FILE": folder / "key.pem"}
    sasl = {"KAFKA": f"127.0.0.1:{ports[1]}", "BROKER__USERNAME": "tocsin", "BROKER__PASSWORD": PASSWORD}
    with broker:
        broker.add_scram_user("tocsin", PASSWORD)
        yield {
            "certificate": tls | certificate | {"KAFKA": f"127.0.0.1:{ports[0]}"},
            **{name: tls | sasl | {"BROKER__SASL": name} for name in MECHANISMS},
        }


def configure(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"TOCSIN_{name}", str(value))


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("way", ["certificate", *MECHANISMS])
def test_a_post_goes_through(secure, way, database, monkeypatch, tocsin):
    configure(
        monkeypatch, secure[way] | {"BROKER__TOPIC": way, "BROKER__GROUP": way, "BROKER__PARTITIONS": 1}
    )
    with open_inbox(load_settings(), threading.Event()) as inbox:
        inbox.put([Post(source="x", id="1", text="trapped")])
    assert PASSWORD not in tocsin("worker", "--once").stderr
    with database.read() as connection:
        assert connection.scalars(select(posts.c.level)).all() == [3]


@pytest.mark.parametrize("way", ["PLAIN", "SCRAM-SHA-512"])
def test_a_wrong_password_is_reported_and_not_repeated(secure, way, monkeypatch, spawn):
    configure(monkeypatch, secure[way] | {"BROKER__PASSWORD": "hunter2"})
    worker = spawn("worker")
    wait_for(lambda: "password" in worker.log.read_text())
    worker.terminate()
    worker.wait(60)
    assert "hunter2" not in worker.log.read_text()
