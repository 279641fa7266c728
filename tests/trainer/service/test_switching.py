import io
import shutil
import threading
import zipfile

import pytest
from servers import wait_for
from small_world import CALM, PLEAS, sentences
from typer.testing import CliRunner

from tocsin.agents.worker import Worker
from tocsin.cli.main import build
from tocsin.core import metrics
from tocsin.core.post import Post
from tocsin.core.service import Service
from tocsin.core.settings import load_settings
from tocsin.models import load, serving
from tocsin.models.bundle import open_bundle, seal
from tocsin.models.serving import Serving
from tocsin.storage.queue import assess_again

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def test_a_switch_and_a_rollback_under_load_lose_nothing(site, monkeypatch):
    monkeypatch.setattr(serving, "POLL_SECONDS", 0.05)
    model, sent, enough = Serving(site.settings, load), [], threading.Event()
    first = model()

    def send():
        while not enough.wait(0.05):
            texts = sentences(20, PLEAS + CALM, len(sent))
            posts = [Post(source="x", id=str(len(sent) + n), text=text) for n, text in enumerate(texts)]
            worker.inbox.put(posts)
            sent.extend(post.id for post in posts)

    def served(version):
        since = len(sent)
        wait_for(lambda: any(row.model == version for row in site.rows()[since:]), f"rows of {version}")

    with Service(site.settings, "worker") as service:
        model.follow(site.store, service)
        worker = Worker(site.settings, site.database, model, service)
        worker.start()
        sender = service.start("source", send)
        served(first.version)
        served(second := site.promote(0.1))
        assert model().urgency.reader.encoder is first.urgency.reader.encoder
        site.store.roll_back(site.store.promotions()[0])
        wait_for(lambda: model().version == first.version)
        served(first.version)
        enough.set()
        sender.join()
        worker.catch_up()

    rows = site.rows()
    assert [row.id for row in rows] == sent and {row.model for row in rows} == {first.version, second}
    assert all(row.urgent == any(word in row.text for word in PLEAS) for row in rows)


def with_other_heads(archive):
    spoilt = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(spoilt, "w") as new:
        new.writestr("manifest.json", old.read("manifest.json"))
        new.writestr("heads.safetensors", old.read("heads.safetensors")[:-1] + b"\1")
    return spoilt.getvalue()


@on_sqlite
@pytest.mark.parametrize(
    ("bias", "spoil"),
    [(0.2, lambda archive: archive[:-40]), (0.2, with_other_heads), (float("nan"), bytes)],
    ids=["cut short", "altered", "gives nonsense"],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_damaged_bundle_is_refused_once_and_the_old_one_serves_on(site, bias, spoil):
    model, good = Serving(site.settings, load), site.promote(0.1)
    model.refresh(site.store)
    errors = metrics.MODEL_ERRORS._value.get()
    site.promote(bias, spoil)
    for _ in range(3):
        model.refresh(site.store)
    assert model().version == good == load().version and metrics.MODEL_ERRORS._value.get() == errors + 1

    better = site.promote(0.3)
    model.refresh(site.store)
    assert model().version == better


@on_sqlite
def test_a_damaged_copy_on_this_machine_is_passed_over_and_fetched_again(site, tocsin):
    base, promoted = load().version, site.promote(0.1)
    tocsin("models")
    (load().bundle.parts["urgency"] / "heads.safetensors").write_bytes(b"")
    assert load().version == base
    model = Serving(site.settings, load)
    model.refresh(site.store)
    assert model().version == promoted == load().version


@on_sqlite
@pytest.mark.parametrize("change", ["upgrade", "pin"])
def test_a_promotion_gives_way_to_a_newer_base_and_to_a_pinned_bundle(site, monkeypatch, tmp_path, change):
    site.promote(0.1)
    Serving(site.settings, load).refresh(site.store)
    if change == "pin":
        monkeypatch.delenv("TOCSIN_RETRAIN__OWN_BUNDLE")
    else:
        newer = shutil.copytree(site.bundle, tmp_path / "newer")
        (newer / "urgency" / "more.json").write_text("1")
        seal(newer / "urgency")
        monkeypatch.setenv("TOCSIN_MODEL__BUNDLE", str(newer))
    settings = load_settings()
    model = Serving(settings, load)
    model.refresh(site.store)
    assert model().version == load().version == open_bundle(settings.model.bundle).version


@on_sqlite
def test_a_worker_on_another_machine_starts_on_the_promoted_model(site, monkeypatch, tmp_path):
    site.post(sentences(3, PLEAS, 0))
    promoted = site.promote(0.1)
    with site.database.write() as connection:
        assess_again(connection, site.rows()[0].received_at)
    monkeypatch.setenv("TOCSIN_DATABASE_URL", str(site.database.url))
    monkeypatch.setenv("TOCSIN_HOME", str(tmp_path / "elsewhere"))
    CliRunner().invoke(build("worker"), ["worker", "--once"], catch_exceptions=False)
    assert {row.model for row in site.rows()} == {promoted}
