"""From an urgent post to a page, through Tocsin, Prometheus and Alertmanager with the shipped files."""

import subprocess
from contextlib import ExitStack
from datetime import timedelta

import pytest
import yaml
from programs import program
from receiver import receiver
from servers import free_port, wait_for
from sqlalchemy import update

from tocsin.core.post import now
from tocsin.core.settings import load_settings
from tocsin.storage.desk import actions
from tocsin.storage.desk.desk import Desk
from tocsin.storage.desk.tables import incidents
from tocsin.triage.reader import Reader

ALERT = "UrgentIncidentUnclaimed"


@pytest.fixture
def pager(project, tmp_path):
    """The receiver of a Prometheus that scrapes `pager.target`. Only addresses and intervals are changed."""
    prometheus, alertmanager = program("prometheus"), program("alertmanager")
    target, between = free_port(), f"127.0.0.1:{free_port()}"
    path = project / "deploy/prometheus/prometheus.yml"
    configuration = yaml.safe_load(path.read_text())
    configuration["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    configuration["alerting"]["alertmanagers"][0]["static_configs"][0]["targets"] = [between]
    configuration["scrape_configs"] = [
        {"job_name": "run", "static_configs": [{"targets": [f"127.0.0.1:{target}"]}]}
    ]
    path.write_text(yaml.safe_dump(configuration))
    routes = project / "deploy/alertmanager/alertmanager.yml"
    routes.write_text(routes.read_text().replace("group_interval: 1m", "group_interval: 1s"))

    with ExitStack() as stack:
        pager = stack.enter_context(receiver())
        pager.target = target
        variables = {
            "PATH": "/usr/bin:/bin",
            "TMPDIR": tmp_path,
            "ALERTS_OPERATORS": f"{pager.url}/operators?key=a&b=%7C",
            "ALERTS_WATCHDOG": f"{pager.url}/watchdog",
        }
        start = ["sh", routes.with_name("start.sh"), alertmanager, "--cluster.listen-address="]
        for command in (
            [*start, "--storage.path=alerts", f"--web.listen-address={between}"],
            [
                prometheus,
                f"--config.file={path}",
                "--rules.alert.resend-delay=1s",
                "--storage.tsdb.path=series",
                "--web.listen-address=127.0.0.1:0",
            ],
        ):
            stack.callback(stack.enter_context(subprocess.Popen(command, env=variables)).kill)
        yield pager


def pages(pager, name, status="firing"):
    return [
        call
        for call in pager.calls
        if (call.body["groupLabels"]["alertname"], call.body["status"]) == (name, status)
    ]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_an_urgent_post_left_unclaimed_pages_the_operators_until_it_is_claimed(
    database, pager, spawn, tmp_path
):
    (tmp_path / "posts.txt").write_text("We are trapped at 12 Mill Lane\nLovely weather today\n")
    spawn("run", "posts.txt", "--no-browser", "--port=0", TOCSIN_METRICS_PORT=pager.target)
    assert wait_for(lambda: pages(pager, "Watchdog"), "the watchdog", 180)[0].path == "/watchdog"
    assert not pages(pager, ALERT)

    def six_minutes_pass():
        with database.write() as connection:
            return connection.execute(
                update(incidents).values(raised_at=now() - timedelta(minutes=6))
            ).rowcount

    wait_for(six_minutes_pass, "the incident")
    page = wait_for(lambda: pages(pager, ALERT), "the page")[0]
    assert page.path == "/operators?key=a&b=%7C"
    assert page.body["commonAnnotations"]["summary"].startswith("A level-3 incident has waited ")
    assert "Mill Lane" not in str(page.body)

    settings = load_settings().desk
    actions.claim(Desk(database, Reader(settings), settings), 1, "amal")
    wait_for(lambda: pages(pager, ALERT, "resolved"), "the all-clear")


@pytest.mark.parametrize(
    ("variables", "urls", "unheard"),
    [({}, [None] * 3, 3), ({"ALERTS_ENGINEERS": "https://e.example"}, ["https://e.example"] * 2 + [None], 1)],
)
def test_one_address_serves_both_teams_and_a_missing_one_is_told(project, tmp_path, variables, urls, unheard):
    show = ["sh", "-c", 'cat "${1#*=}"', "sh"]
    environment = {"PATH": "/usr/bin:/bin", "TMPDIR": tmp_path} | variables
    start = ["sh", project / "deploy/alertmanager/start.sh", *show]
    done = subprocess.run(start, env=environment, capture_output=True, text=True, check=True)
    hooks = [receiver["webhook_configs"] for receiver in yaml.safe_load(done.stdout)["receivers"]]
    assert [hook and hook[0]["url"] for hook in hooks] == urls
    assert done.stderr.count("reach nobody") == unheard
