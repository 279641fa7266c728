"""The alert rules and the dashboard, against promtool, the runbook and the metrics that exist."""

import json
import re
import subprocess
from pathlib import Path

import yaml
from programs import program
from prometheus_client.metrics import MetricWrapperBase

from tocsin.core import metrics

ROOT = Path(__file__).parents[2]
PROMETHEUS = ROOT / "deploy" / "prometheus"
RULES = [
    rule
    for group in yaml.safe_load((PROMETHEUS / "rules.yml").read_text())["groups"]
    for rule in group["rules"]
]
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}
PANELS = json.loads((ROOT / "deploy/grafana/dashboards/tocsin.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]
SUFFIXES = {
    "counter": ("_total", "_created"),
    "gauge": ("",),
    "histogram": ("_bucket", "_count", "_created", "_sum"),
}


def promtool(*arguments):
    done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def exported():
    """Each series' name, with the name of its metric in the source, and its labels."""
    return {
        metric._name + suffix: (constant, {*metric._labelnames, "le"})
        for constant, metric in vars(metrics).items()
        if isinstance(metric, MetricWrapperBase)
        for suffix in SUFFIXES[metric._type]
    }


def named():
    """Each selector of the rules and the dashboard, as a name and the labels that it matches on."""
    text = "\n".join([*(rule["expr"] for rule in RULES), *QUERIES])
    return [
        (name, set(re.findall(r"(\w+)[=!]", labels)))
        for name, labels in re.findall(r"(tocsin[\w:]+)({.*?})?", text)
    ]


def test_prometheus_accepts_the_configuration():
    promtool("check", "config", PROMETHEUS / "prometheus.yml")


def test_the_rules_pass_their_unit_tests():
    promtool("test", "rules", PROMETHEUS / "rules.test.yml")


def test_every_alert_has_a_unit_test_in_which_it_fires():
    tests = yaml.safe_load((PROMETHEUS / "rules.test.yml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if case.get("exp_alerts")} == set(ALERTS)
    assert {case["alertname"] for case in cases if not case.get("exp_alerts")} == set(ALERTS) - {"Watchdog"}


def test_every_alert_points_at_its_own_entry_in_the_runbook():
    assert set(re.findall(r"^### (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.M)) == set(ALERTS)
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}"


def test_every_metric_and_label_that_is_named_is_exported():
    series, recorded = exported(), {rule.get("record") for rule in RULES}
    assert len(named()) > 50
    for name, labels in named():
        assert name in recorded or labels <= series[name][1], name


def test_every_metric_that_is_named_is_set_by_some_code():
    folders = ("agents", "cli", "core", "ingest", "storage", "trainer", "web")
    source = "".join(path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py"))
    series = exported()
    constants = {series[name][0] for name, _ in named() if name in series}
    assert constants - set(re.findall(r"metrics\.([A-Z_]+)", source)) == set()


def test_the_dashboards_queries_are_valid(tmp_path):
    rules = [
        {"record": f"q{n}", "expr": query.replace("$__rate_interval", "1m")}
        for n, query in enumerate(QUERIES)
    ]
    (tmp_path / "queries.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "queries.yml")


def test_the_panels_read_the_provisioned_source():
    provisioned = yaml.safe_load(
        (ROOT / "deploy/grafana/provisioning/datasources/prometheus.yml").read_text()
    )
    assert {panel["datasource"]["uid"] for panel in PANELS} == {provisioned["datasources"][0]["uid"]}
