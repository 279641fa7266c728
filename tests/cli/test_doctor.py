import threading

import pytest
from receiver import receiver
from servers import free_port
from sqlalchemy import text

from tocsin.agents.broker import prepare_topic
from tocsin.agents.inbox import open_inbox
from tocsin.cli import checkup
from tocsin.core.errors import ModelError
from tocsin.core.post import Post
from tocsin.core.settings import load_settings


@pytest.fixture
def doctor(monkeypatch, assessor):
    """`doctor("broker")` gives the lines about that part."""
    monkeypatch.setattr("tocsin.models.load", lambda _: assessor)

    def examine(wanted):
        findings = checkup.examine(webhook=wanted == "webhook")
        return "\n".join(f"{verdict} {said}" for part, (verdict, said) in findings if part == wanted)

    return examine


def test_a_new_installation_is_well_and_is_left_as_it_was(tocsin, home):
    lines = [line.split()[:2] for line in tocsin("doctor").stdout.splitlines()]
    assert {part for verdict, part in lines if verdict == "ok"} >= {"settings", "broker", "database", "model"}
    assert list(home.iterdir()) == []


def test_every_fault_is_told_with_no_secret(tocsin, monkeypatch):
    monkeypatch.setenv("TOCSIN_DATABASE_URL", f"postgresql://me:s3cret@127.0.0.1:{free_port()}/tocsin")
    monkeypatch.setenv("TOCSIN_KAFKA", f"127.0.0.1:{free_port()}")
    monkeypatch.setenv("TOCSIN_ALERTS__WEBHOOK", f"http://127.0.0.1:{free_port()}/s3cret")
    monkeypatch.setenv("TOCSIN_MODEL__DEVICE", "cuda:99")
    monkeypatch.setenv("TOCSIN_DATABSE_URL", "s3cret")
    done = tocsin("doctor", "--webhook", check=False)
    failed = {line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAIL")}
    assert (done.returncode, failed) == (1, {"broker", "database", "gpu", "webhook"})
    assert (
        "TOCSIN_DATABSE_URL is no setting, and is ignored. The nearest is TOCSIN_DATABASE_URL." in done.stdout
    )
    assert "s3cret" not in done.stdout + done.stderr


def test_wrong_settings_are_named(doctor, tmp_path):
    (tmp_path / "tocsin.toml").write_text("[desk]\nclaim_minuts = 5\n")
    assert doctor("settings") == "FAIL Wrong settings. desk.claim_minuts: there is no such setting."


def test_a_folder_that_others_can_read_is_told(doctor, home):
    home.mkdir()
    home.chmod(0o755)
    assert f"chmod 700 {home}" in doctor("folder")


def test_a_topics_retention_is_held_against_the_settings(doctor, kafka, monkeypatch):
    assert "will create" in doctor("broker")
    prepare_topic(load_settings())
    assert doctor("broker").startswith("ok ") and "for 20 hours" in doctor("broker")
    monkeypatch.setenv("TOCSIN_BROKER__RETENTION_HOURS", "2")
    assert "Set its retention.ms to 7200000" in doctor("broker")


def test_posts_with_no_worker_and_a_schema_of_another_release_are_told(doctor, database):
    with open_inbox(load_settings(), threading.Event(), database) as inbox:
        inbox.put([Post(source="sms", id="1", text="help")])
    assert "No worker is running" in doctor("database")
    for revision, said in (("0001", "tocsin backup"), ("9999", "Upgrade Tocsin")):
        with database.write() as connection:
            connection.execute(text("UPDATE alembic_version SET version_num = :it"), {"it": revision})
        assert said in doctor("database")


def test_a_model_that_is_damaged_or_deaf_fails(doctor, monkeypatch, assessor):
    calm = assessor.assess(["a fine day"])
    monkeypatch.setattr(assessor, "assess", lambda _: calm)
    assert doctor("model").startswith("FAIL fake-1 does not flag a plain plea")

    def damaged(_):
        raise ModelError("The model is damaged.")

    monkeypatch.setattr("tocsin.models.load", damaged)
    assert doctor("model") == "FAIL The model is damaged."


def test_the_webhook_is_called_only_when_asked(doctor, monkeypatch):
    with receiver() as hook:
        monkeypatch.setenv("TOCSIN_ALERTS__WEBHOOK", hook.url)
        doctor("settings")
        assert doctor("webhook").startswith("ok ")
    assert [call.body["event"] for call in hook.calls] == ["test"]
