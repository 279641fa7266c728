import json
import os
import re
import signal
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from urllib.request import urlopen

import httpx
import pytest
from msgspec import structs
from servers import wait_for
from small_world import PLEAS, sentences

from tocsin.core.post import now
from tocsin.core.retraining import Check, Run
from tocsin.core.settings.retrain import RetrainSettings
from tocsin.storage.models import ModelStore
from tocsin.trainer.service.schedule import next_due

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)

HOLDER = """
from tocsin.core.settings import load_settings
from tocsin.storage.database import open_database
from tocsin.storage.models import ModelStore
with ModelStore(open_database(load_settings())).sole_trainer() as alone:
    print(alone, flush=True)
    input()
"""


def last_night(store):
    then = now() - timedelta(days=2)
    check = Check(name="a", rows=30, serving=0.75, candidate=0.5, low=-0.3, floor=0, passed=False)
    for model in ("urgency", "dialect"):
        store.record(
            Run(model=model, started_at=then, ended_at=then, verdict="rejected", reason="", checks=(check,))
        )


def metrics_of(process):
    url = wait_for(lambda: re.search(r"http://\S+/metrics", process.log.read_text()))[0]
    with urlopen(url) as answer:
        return answer.read().decode()


@pytest.mark.parametrize(
    ("settings", "after", "due"),
    [
        ({}, "2031-03-01T01:59Z", "2031-03-01T02:00Z"),
        ({}, "2031-03-01T02:00Z", "2031-03-02T02:00Z"),
        ({"at": "03:00+05:30"}, "2031-03-01T12:00Z", "2031-03-01T21:30Z"),
        ({"every_hours": 6}, "2031-03-01T08:05Z", "2031-03-01T14:00Z"),
    ],
)
def test_the_next_run_is_at_the_next_slot(settings, after, due):
    assert next_due(RetrainSettings(**settings), datetime.fromisoformat(after)) == datetime.fromisoformat(due)


@on_sqlite
def test_with_too_few_labels_a_run_says_so_keeps_the_model_and_exits_0(site, tocsin):
    site.correct(sentences(9, PLEAS, 0), level=3)
    done = tocsin("retrain", "--once")
    assert "Too few labels" in done.stderr and not done.stdout and not site.store.promotions()
    dialect, urgency = map(json.loads, tocsin("models", "--format", "jsonl").stdout.splitlines())
    assert dialect["verdict"] == urgency["verdict"] == "skipped" and sum(urgency["counts"].values()) == 9
    assert "nothing to roll back" in tocsin("models", "rollback", check=False).stderr
    assert "like 90m" in tocsin("models", "assess-again", "--since", "soon", check=False).stderr


def test_one_trainer_runs_at_a_time_and_a_killed_one_frees_the_lock(database, tocsin):
    store = ModelStore(database)

    def free():
        with store.sole_trainer() as alone:
            return alone

    with subprocess.Popen([sys.executable, "-c", HOLDER], stdin=-1, stdout=-1, text=True) as holder:
        assert holder.stdout.readline() == "True\n"
        assert "Another trainer" in tocsin("retrain", "--once").stderr and not store.runs()
        holder.kill()
    wait_for(free)
    wait_for(free)


def test_a_candidate_is_dropped_if_someone_rolls_back_during_its_run(site):
    site.promote(0.1)
    judged, (run,) = site.store.promotions(), site.store.runs()
    site.store.roll_back(judged[0])
    assert not site.store.promote(structs.replace(run, candidate="late"), "base", "digest", b"", judged)
    assert len(site.store.promotions()) == len(site.store.runs()) == 1


@on_sqlite
def test_the_service_makes_up_a_missed_run_and_reports_it(site, spawn):
    last_night(site.store)
    trainer = spawn("retrain")
    wait_for(lambda: 'tocsin_retrain_runs_total{model="dialect",verdict="skipped"} 1' in metrics_of(trainer))
    wait_for(lambda: "The next run is at" in trainer.log.read_text())
    shown = metrics_of(trainer)
    assert 'tocsin_retrain_rows{kind="kept_aside",model="urgency"} 0' in shown
    assert 'tocsin_retrain_last_timestamp_seconds{model="urgency",verdict="rejected"}' in shown
    assert float(re.search(r"^tocsin_retrain_due\S+ (\S+)", shown, re.M)[1]) > now().timestamp()
    trainer.terminate()
    assert trainer.wait(60) == 0


@on_sqlite
def test_the_health_check_fails_when_a_run_outlasts_its_period(site, spawn, monkeypatch):
    monkeypatch.setenv("TOCSIN_RETRAIN__EVERY_HOURS", "0.001")
    last_night(site.store)
    with site.store.sole_trainer():  # the service waits a minute for a trainer that is at work
        trainer = spawn("retrain")
        url = wait_for(lambda: re.search(r"(http://\S+)/metrics", trainer.log.read_text()))[1] + "/health"
        assert httpx.get(url).status_code == 200
        wait_for(lambda: httpx.get(url).json()["failing"] == ["schedule"])


@on_sqlite
def test_a_killed_run_is_a_failure_that_harms_nothing(site, spawn):
    site.review()
    last_night(site.store)
    trainer = spawn("retrain")
    wait_for((site.settings.home / "retraining").exists, "the run to begin", 600)
    children = Path(f"/proc/{trainer.pid}/task/{trainer.pid}/children").read_text().split()
    (run,) = (int(pid) for pid in children if os.getpriority(os.PRIO_PROCESS, int(pid)) == 19)
    assert 'tocsin_retrain_score{bundle="serving",model="urgency"} 0.75' in metrics_of(trainer)
    os.kill(run, signal.SIGKILL)

    wait_for(lambda: [run.verdict for run in site.store.runs(2)] == ["failed"] * 2)
    assert trainer.poll() is None and not site.store.promotions()
    assert site.retrain()["urgency"].verdict == "promoted"
